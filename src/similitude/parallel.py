"""Run independent jobs through joblib, with the same results as in one process."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import cache
from typing import Any, TypeVar

Result = TypeVar("Result")
Progress = Callable[[int, int], None]
"""Called with the number of jobs done and their total."""

AS_NEEDED = 0
"""For `workers`: start in this process, and take more cores once the jobs prove long enough to repay that."""
WORTH_A_WORKER = 3.0  # seconds of work; starting one takes about a third of that


def run_all(
    function: Callable[..., Result],
    jobs: Sequence[tuple[Any, ...]],
    workers: int | None = None,
    progress: Progress | None = None,
) -> list[Result]:
    """`function(*job)` for each job. With `workers=None`, an enclosing `joblib.parallel_config` decides."""
    done = []
    for result in _results(function, jobs, workers):
        done.append(result)
        if progress:
            progress(len(done), len(jobs))
    return done


def on_one_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    """Our matrices are too small for BLAS threads to pay, and the thread count would change the rounding."""
    blas = _blas("scipy.linalg" in sys.modules)
    with blas.limit(limits=1) if any(each.num_threads > 1 for each in blas.lib_controllers) else nullcontext():
        return function(*arguments)


def _results(function: Callable[..., Result], jobs: Sequence[tuple[Any, ...]], workers: int | None) -> Iterable[Result]:
    if len(jobs) < 2 or workers == 1 or (workers is None and "joblib" not in sys.modules):
        return (on_one_thread(function, *job) for job in jobs)
    if workers == AS_NEEDED:
        return _as_needed(function, jobs)
    from joblib import Parallel, delayed

    pool = Parallel(n_jobs=workers, return_as="generator")
    results: Iterable[Result] = pool(delayed(on_one_thread)(function, *job) for job in jobs)
    return results


def _as_needed(function: Callable[..., Result], jobs: Sequence[tuple[Any, ...]]) -> Iterator[Result]:
    """The pace so far tells how much work is left, once a slow first job can no longer set it alone."""
    start = time.perf_counter()
    for done, job in enumerate(jobs, start=1):
        yield on_one_thread(function, *job)
        spent = time.perf_counter() - start
        repaid = int(spent / done * (len(jobs) - done) / WORTH_A_WORKER)
        if repaid > 1 and spent > WORTH_A_WORKER / 6:
            from joblib import cpu_count

            yield from _results(function, jobs[done:], min(repaid, cpu_count()))
            return


@cache
def _blas(with_scipy: bool) -> Any:
    """A controller knows only the libraries that were loaded before it, and SciPy brings a BLAS of its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
