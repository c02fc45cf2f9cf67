"""Work that goes recording by recording: on this machine's threads, or on a Ray cluster."""

import logging
import math
import os
import pickle
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np
from tqdm import tqdm

from callbox.core.device import DEVICE, announce, requested_device
from callbox.core.errors import CallboxError, needs_extra
from callbox.core.files import source_digest
from callbox.core.gpu_workers import GpuWorkers
from callbox.core.parallel import cores

# An environment variable and no parameter, because where a job runs changes no result.
ADDRESS = "CALLBOX_RAY"
RETRIES = 10  # of a recording whose process or machine dies
AHEAD = 4  # jobs handed out for each core
WAKE_S = 0.5  # Windows notices Ctrl-C only between waits
_OPENING = threading.Lock()  # so that a process's threads share one copy of a model


class _Progress(tqdm):
    """Only threads share it. tqdm's own lock is for processes, and starts one more to look after it."""


_Progress.set_lock(threading.RLock())


@dataclass(frozen=True)
class Worker:
    """What one recording's work may use."""

    threads: int = 1
    advance: Callable[[float], None] = lambda share: None
    """Tell of a further share of the recording that is done. It raises once the run has been stopped."""

    def counting(self, blocks: Iterable[np.ndarray], frames: int) -> Iterator[np.ndarray]:
        for block in blocks:
            self.advance(len(block) / frames)
            yield block


@dataclass(frozen=True)
class Pool:
    """Where jobs run."""

    submit: Callable[[int], Future[Any]]
    """Start the job at a position."""
    slots: Callable[[], int]
    """How many jobs can run at once."""
    settle: Callable[[], None] = lambda: None
    """Drop the jobs that wait, and let those that run on this machine end."""
    lost: Callable[[Future[Any]], bool] = lambda future: False
    """Whether a job ended only because its worker did, and must be submitted again."""


def spread[Job, Result](
    work: Callable[[Job, Worker], Result],
    jobs: Sequence[Job],
    sizes: Sequence[int],
    title: str,
    gpu: bool = False,
) -> Generator[tuple[int, Result]]:
    """Each job's position and result, as they finish. For Ray, both must pickle and paths be absolute.

    The largest go first and get their share of this machine's cores, so that all cores end together.
    An error or interruption is raised only after the results of all jobs that did finish.
    """
    if not jobs:
        return
    total, told, stopped = max(sum(sizes), 1), [0.0] * len(jobs), threading.Event()
    waiting = iter(sorted(range(len(jobs)), key=lambda k: -sizes[k]))
    progress = _Progress(
        desc=title, total=total, bar_format="{l_bar}{bar}| {elapsed}<{remaining}", disable=None
    )

    def advance(k: int, share: float) -> None:
        if stopped.is_set():
            raise InterruptedError
        share = min(share, 1 - told[k])
        told[k] += share
        progress.update(int(share * sizes[k]))

    def here(k: int) -> Result:
        threads = max(math.ceil(cores() * sizes[k] / total), 1)
        return work(jobs[k], Worker(threads, lambda share: advance(k, share)))

    with progress, _on_ray(work, jobs, gpu) if os.environ.get(ADDRESS) else _on_threads(here) as pool:
        pending: dict[Future[Any], int] = {}
        try:
            while True:
                pending |= {
                    pool.submit(k): k for k in islice(waiting, max(AHEAD * pool.slots() - len(pending), 0))
                }
                if not pending:
                    return
                for future in wait(pending, WAKE_S, FIRST_COMPLETED).done:
                    if pool.lost(future):
                        k = pending.pop(future)
                        pending[pool.submit(k)] = k
                        continue
                    if isinstance(result := future.result(), Exception):
                        raise result
                    advance(pending[future], 1)
                    yield pending.pop(future), result
        except Exception, KeyboardInterrupt:
            stopped.set()
            pool.settle()
            yield from ((k, future.result()) for future, k in pending.items() if _succeeded(future))
            raise
        finally:
            stopped.set()


def _succeeded(future: Future[Any]) -> bool:
    ended = future.done() and not future.cancelled()
    return ended and not future.exception() and not isinstance(future.result(), Exception)


def cluster_gpus() -> float | None:
    """None if the work stays on this machine."""
    if not os.environ.get(ADDRESS):
        return None
    return 0 if requested_device() == "cpu" else _connected().cluster_resources().get("GPU", 0)


@contextmanager
def _on_threads(run: Callable[[int], Any]) -> Iterator[Pool]:
    threads = ThreadPoolExecutor(cores())
    pool = Pool(lambda k: threads.submit(run, k), cores, partial(threads.shutdown, cancel_futures=True))
    try:
        yield pool
    finally:
        pool.settle()


@contextmanager
def _on_ray(work: Any, jobs: Sequence[Any], gpu: bool) -> Iterator[Pool]:
    ray, pickled = _connected(), pickle.dumps(work)
    on_a_core = ray.remote(num_cpus=1, max_retries=RETRIES)(_remotely)

    def slots() -> int:
        """Asked anew each time, since machines come and go."""
        return max(int(ray.cluster_resources().get("CPU", 0)), 1)

    def submit(k: int) -> Future[Any]:
        arguments = source_digest(), pickled, jobs[k]
        return gpus.submit("cuda", *arguments) or on_a_core.remote("cpu", *arguments).future()

    try:
        with closing(GpuWorkers(ray, _remotely, AHEAD)) as gpus:
            if gpu and cluster_gpus():
                gpus.start()
            announce(f"The work goes to a Ray cluster: {slots()} cores, and {len(gpus.workers)} GPUs in use")
            yield Pool(submit, slots, lost=gpus.lost)
    except ray.exceptions.RayError as error:
        reason = str(getattr(error, "cause", error)).strip().partition("\n")[0]
        raise CallboxError(f"The Ray cluster could not do a recording: {reason}") from None


def _remotely(device: str, source: str, work: bytes, job: Any) -> Any:
    """The user's errors come back as values, or Ray would wrap them in its traceback."""
    os.environ[DEVICE] = device  # Ray does not hide the GPUs from a task that asks for none
    try:
        if source != source_digest():
            raise CallboxError("A machine of the Ray cluster has another callbox. Install the same on all")
        with _OPENING:
            opened = pickle.loads(work)
        return opened(job, Worker())
    except (CallboxError, OSError) as error:
        return error


@cache
def _connected() -> Any:
    address = os.environ[ADDRESS]
    with needs_extra(ADDRESS, "ray"):
        import ray
    if address == "local":  # Ray would start a cluster of its own
        raise CallboxError(f"{ADDRESS} must be a running cluster's HOST:PORT, or auto")
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR, ignore_reinit_error=True)
    except (OSError, ValueError, RuntimeError) as error:
        raise CallboxError(f"{ADDRESS}={address}: no Ray cluster can be joined there ({error})") from None
    return ray
