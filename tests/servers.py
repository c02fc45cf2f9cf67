"""A server on loopback with Zenodo's layout, which can misbehave on request."""

import hashlib
import io
import json
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as opened:
        for name, content in files.items():
            opened.writestr(name, content)
    return archive.getvalue()


class Zenodo(BaseHTTPRequestHandler):
    """`server.faults` lists what to do to the next requests for an archive: a status, cut, flip or whole.

    As the real one has done, it refuses a client that goes by the name of its HTTP library.
    """

    def do_GET(self):
        if self.headers.get("User-Agent", "python").lower().startswith("python"):
            return self.reply(403, b"<html><h1>403 Forbidden</h1></html>")
        _, _, _, record, *file = self.path.split("/")
        files = self.server.records.get(int(record))
        if files is None:
            return self.reply(404, b"")
        if not file:
            listing = [
                {
                    "key": key,
                    "size": len(content),
                    "checksum": f"md5:{hashlib.md5(content).hexdigest()}",
                    "links": {"self": f"{self.server.url}/api/records/{record}/files/{key}/content"},
                }
                for key, content in files.items()
            ]
            return self.reply(200, json.dumps({"files": listing}).encode())
        fault = self.server.faults.pop(0) if self.server.faults and file[1].endswith(".zip") else None
        if isinstance(fault, int):
            return self.reply(fault, b"")
        first = 0 if fault == "whole" else int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.server.served.append((file[1], first))
        body = files[file[1]][first:]
        body = body[::-1] if fault == "flip" else body
        return self.reply(206 if first else 200, body, len(body) // 2 if fault == "cut" else None)

    def reply(self, status, body, stop=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(body[:stop])

    def log_message(self, *arguments):
        pass


@contextmanager
def zenodo(records, faults=()):
    with ThreadingHTTPServer(("127.0.0.1", 0), Zenodo) as server:
        server.records, server.faults, server.served = records, list(faults), []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
