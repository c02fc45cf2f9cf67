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
