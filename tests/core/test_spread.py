import threading

import pytest

from callbox.core import cluster


def test_work_that_ends_with_a_failure_is_not_lost(monkeypatch):
    monkeypatch.setattr(cluster, "cores", lambda: 2)
    both_run = threading.Barrier(2, timeout=10)

    def work(job, worker):
        both_run.wait()
        if job == "bad":
            raise KeyboardInterrupt
        threading.Event().wait(0.2)
        return job

    finished = []
    with pytest.raises(KeyboardInterrupt):
        for result in cluster.spread(work, ["bad", "slow"], [1, 1], "test"):
            finished.append(result)
    assert finished == [(1, "slow")]


def test_the_wait_for_a_long_job_is_broken_so_that_windows_notices_ctrl_c(monkeypatch):
    wait, woken = cluster.wait, threading.Event()

    def waking(*arguments):
        result = wait(*arguments)
        woken.set()
        return result

    monkeypatch.setattr(cluster, "wait", waking)
    assert list(cluster.spread(lambda job, worker: woken.wait(10), ["long"], [1], "test")) == [(0, True)]
