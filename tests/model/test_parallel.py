import os

import joblib
import pytest

from similitude import parallel


def run_as_needed():
    def square_and_process(number):
        return number**2, os.getpid()

    steps = []
    jobs = [(number,) for number in range(8)]
    results = parallel.run_all(square_and_process, jobs, parallel.AS_NEEDED, lambda *step: steps.append(step))
    assert [square for square, _ in results] == [number**2 for number in range(8)]
    assert steps == [(done, 8) for done in range(1, 9)]
    return [process == os.getpid() for _, process in results]


def test_short_jobs_start_no_worker(monkeypatch):
    monkeypatch.setattr(parallel, "WORTH_A_WORKER", 1e9)
    assert all(run_as_needed())


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="needs two cores")
def test_long_jobs_move_to_workers_in_order(monkeypatch):
    monkeypatch.setattr(parallel, "WORTH_A_WORKER", 1e-9)
    assert run_as_needed() == [True] + [False] * 7
