"""The page's web server. It answers only this machine, and only requests that carry its token."""

import asyncio
import secrets
import signal
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from aiohttp import web
from pydantic import ValidationError

from callbox.commands.review.answers import Answers, Order, Part
from callbox.commands.review.teaching import Teacher
from callbox.core.errors import CallboxError
from callbox.results import viewer

LOOPBACK = "127.0.0.1"
HOSTS = (LOOPBACK, "localhost")  # at any port, since ssh may forward another
SAVE_EVERY_S = 1
MAX_REQUEST_BYTES = 64 << 20
# Not from the system's registry, which on Windows may call a script plain text.
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
PARTS = {"picture": "image/jpeg", "sound": "audio/wav"}
FILES = {
    path.name: path
    for folder in (Path(__file__).parent / "page", viewer.FOLDER)
    for path in folder.iterdir()
    if path.suffix in TYPES
}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def application(teacher: Teacher, token: str) -> web.Application:
    answers = Answers(teacher)
    orders = {name: getattr(answers, name) for name in ("lists", "look", "ahead", "edit", "teach", "undo")}

    @web.middleware
    async def gate(request: web.Request, handler: Handler) -> web.StreamResponse:
        host, given = request.headers.get("Host", ""), request.path.split("/")[1:2] or [""]
        is_own = request.headers.get("Origin") in (None, f"http://{host}")
        if host.partition(":")[0] not in HOSTS or not is_own:
            raise web.HTTPForbidden(text="This page answers only itself, on this machine.")
        if not secrets.compare_digest(given[0].encode(errors="replace"), token.encode()):
            raise web.HTTPForbidden(text="Use the whole address that `callbox review` printed.")
        try:
            return await handler(request)
        except ValidationError as error:
            first = error.errors()[0]
            raise web.HTTPBadRequest(text=f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
        except CallboxError as error:
            raise web.HTTPConflict(text=str(error).encode(errors="replace").decode()) from None

    async def mark(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(HEADERS)

    async def to_page(_: web.Request) -> web.Response:
        raise web.HTTPFound(f"/{token}/")

    async def get(request: web.Request) -> web.Response:
        if (name := request.match_info.get("name", "index.html")) in PARTS:
            body = await asyncio.to_thread(getattr(answers, name), Part.model_validate(dict(request.query)))
            return web.Response(body=body, content_type=PARTS[name])
        if name not in FILES:
            raise web.HTTPNotFound
        return web.Response(
            body=FILES[name].read_bytes(), content_type=TYPES[FILES[name].suffix], charset="utf-8"
        )

    async def post(request: web.Request) -> web.Response:
        if (name := request.match_info["name"]) not in orders:
            raise web.HTTPNotFound
        order = Order.model_validate_json(await request.read())
        return web.json_response(await asyncio.to_thread(orders[name], order))

    app = web.Application(middlewares=[gate], client_max_size=MAX_REQUEST_BYTES)
    app.on_response_prepare.append(mark)
    app.add_routes([web.get("/{token}", to_page), web.get("/{token}/", get)])
    app.add_routes([web.get("/{token}/{name}", get), web.post("/{token}/{name}", post)])
    return app


def listening(port: int) -> socket.socket:
    """On loopback. Port 0 is any free one."""
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise CallboxError(f"Cannot listen on port {port}: {error.strerror}. Choose another --port") from None


async def serve(teacher: Teacher, listener: socket.socket, on_ready: Callable[[str], None]) -> None:
    """Answer, and keep the reviewed table up to date, until a signal to stop. `on_ready` gets the address."""
    token, stopping, session = secrets.token_urlsafe(24), asyncio.Event(), teacher.session
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM, *([signal.SIGHUP] if hasattr(signal, "SIGHUP") else [])):
        if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGINT:  # as under nohup
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
    runner = web.AppRunner(application(teacher, token), access_log=None, shutdown_timeout=5)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        on_ready(f"http://{LOOPBACK}:{listener.getsockname()[1]}/{token}/")
        while not stopping.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(stopping.wait(), SAVE_EVERY_S)
            await asyncio.to_thread(session.refresh)
            await asyncio.to_thread(session.save)
    finally:
        await runner.cleanup()
        signal.signal(signal.SIGINT, signal.default_int_handler)
