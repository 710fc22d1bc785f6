"""Run independent jobs through joblib, with the same results as in one process."""

import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

Result = TypeVar("Result")
Progress = Callable[[int, int], None]
"""Called with the number of jobs done and their total."""


def run_all(
    function: Callable[..., Result],
    jobs: Sequence[tuple[Any, ...]],
    workers: int | None = None,
    progress: Progress | None = None,
) -> list[Result]:
    """`function(*job)` for each job. With `workers=None`, an enclosing `joblib.parallel_config` decides."""
    results: Iterable[Result]
    if len(jobs) < 2 or workers == 1 or (workers is None and "joblib" not in sys.modules):
        results = (on_one_thread(function, *job) for job in jobs)
    else:
        from joblib import Parallel, delayed

        pool = Parallel(n_jobs=workers, return_as="generator")
        results = pool(delayed(on_one_thread)(function, *job) for job in jobs)
    done = []
    for result in results:
        done.append(result)
        if progress:
            progress(len(done), len(jobs))
    return done


def on_one_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    """Our matrices are too small for BLAS threads to pay, and the thread count would change the rounding."""
    with _blas().limit(limits=1, user_api="blas"):
        return function(*arguments)


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  SciPy's own BLAS must be loaded for the controller to find it
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
