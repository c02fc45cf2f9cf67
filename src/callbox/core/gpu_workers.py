"""One process for each GPU of a Ray cluster, with a thread for each of the cores that go with that GPU.

As plain tasks, recordings would each start a process, and each core would hold a CUDA context.
"""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from callbox.core.device import announce


class _Runner:
    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(*arguments)


@dataclass(eq=False)
class _Worker:
    actor: Any
    threads: int
    jobs: set[Future[Any]] = field(default_factory=set)
    alive: bool = True


class GpuWorkers:
    """They run `function`, and each takes up to `ahead` jobs for each of its threads."""

    def __init__(self, ray: Any, function: Callable[..., Any], ahead: int):
        self.ray, self.function, self.ahead = ray, function, ahead
        self.workers: list[_Worker] = []

    def start(self) -> None:
        """Wait for all, or plain tasks could take their cores first."""
        runner = self.ray.remote(_Runner)
        for node in self.ray.nodes():
            gpus = int(node["Resources"].get("GPU", 0)) if node["Alive"] else 0
            for _ in range(gpus):
                threads = max(int(node["Resources"].get("CPU", 0)) // gpus, 1)
                actor = runner.options(
                    num_gpus=1,
                    num_cpus=threads - 1,  # one stays free, or a lost machine's tasks could wait for ever
                    max_concurrency=threads,
                    label_selector={"ray.io/node-id": node["NodeID"]},
                ).remote()
                self.workers.append(_Worker(actor, threads))
        self.ray.get([worker.actor.run.remote(int) for worker in self.workers])

    def submit(self, *arguments: Any) -> Future[Any] | None:
        """Give a job to the least busy worker. None if all have enough."""
        free = [one for one in self.workers if one.alive and len(one.jobs) < self.ahead * one.threads]
        if not free:
            return None
        worker = min(free, key=lambda one: len(one.jobs) / one.threads)
        worker.jobs.add(future := worker.actor.run.remote(self.function, *arguments).future())
        return future

    def lost(self, future: Future[Any]) -> bool:
        """Take note that a job has ended, and tell whether that was by its worker's death."""
        for worker in self.workers:
            if future in worker.jobs:
                worker.jobs.remove(future)
                if isinstance(future.exception(), self.ray.exceptions.RayActorError):
                    announce("Warning: A GPU's worker has died. The rest of the cluster takes over.")
                    worker.alive = False
                    self.ray.kill(worker.actor)
                    return True
        return False

    def close(self) -> None:
        for worker in self.workers:
            self.ray.kill(worker.actor)
