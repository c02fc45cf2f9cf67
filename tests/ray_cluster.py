"""A real Ray cluster of two nodes with one core each, which contacts nothing but loopback.

Left alone, Ray looks up its address, probes for a cloud's metadata service and reports its use.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

# Runs first in every Python process of the cluster, and in its clients.
GUARD = """
import os, sys

def only_loopback(event, arguments):
    if event in {"socket.connect", "socket.sendto"} and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in {"socket.getaddrinfo", "socket.gethostbyname"}:
        host = arguments[0]
    else:
        return
    if host not in {"127.0.0.1", "::1", "localhost", None}:
        with open(os.path.join(os.environ["HOME"], "outside.log"), "a") as log:
            print(sys.argv, event, host, file=log)
        raise OSError("only loopback may be contacted")

sys.addaudithook(only_loopback)
"""


@contextmanager
def two_nodes(gpu=False):
    """Gives `environment` for clients, `kill_node()`, and `outside`, a log of refused contacts.

    With `gpu`, the second node has two cores and claims a GPU, which Ray takes on trust.
    """
    with tempfile.TemporaryDirectory(prefix="ray") as home:  # a short path, for Ray's sockets
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        Path(home, "sitecustomize.py").write_text(GUARD)
        (outside := Path(home, "outside.log")).touch()
        environment = {
            "HOME": home,
            "PYTHONPATH": home,
            "RAY_TMPDIR": home,
            "CUDA_VISIBLE_DEVICES": "99",  # one that no machine has, so that the tests are the same on all
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(
            [sys.executable, __file__, *["--gpu"] * gpu], env=os.environ | environment, cwd=home, **pipes
        ) as host:

            def kill_node():
                print(file=host.stdin, flush=True)
                assert host.stdout.readline() == "killed\n"

            address = host.stdout.readline().strip()
            assert address.startswith("127.0.0.1:"), address
            clients = environment | {"CALLBOX_RAY": address}
            yield SimpleNamespace(environment=clients, kill_node=kill_node, outside=outside)


def host():
    """Until standard input closes. A line there kills the second node."""
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "object_store_memory": 100_000_000}
    notice_soon = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 1000}
    cluster = Cluster(True, head_node_args=node | {"include_dashboard": False, "_system_config": notice_soon})
    try:
        second = cluster.add_node(**node | ({"num_cpus": 2, "num_gpus": 1} if "--gpu" in sys.argv else {}))
        print(cluster.address, flush=True)
        if sys.stdin.readline():
            cluster.remove_node(second, allow_graceful=False)
            print("killed", flush=True)
            sys.stdin.read()
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    host()
