"""Evaluate a function of the inputs at many points, in bounded memory."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from similitude.arrays import Array
from similitude.parallel import on_one_thread

Function = Callable[[Array], Array]
"""From points (m, d) to results (columns, m)."""

CHUNK = 384  # points at a time: few enough to stay in the processor's cache
MANY = 20_000  # points that repay threads
NODES = 8192  # of a table along a single input
TABLE_TOLERANCE = 1e-7  # of a column's spread


def evaluate(function: Function, x: Array) -> Array:
    if len(x) <= CHUNK:
        return function(x)
    along_one = x.shape[1] == 1 and len(x) > 10 * NODES
    return on_one_thread(_by_table if along_one else _by_chunks, function, x)


def _by_chunks(function: Function, x: Array) -> Array:
    first = function(x[:CHUNK])
    results = np.empty((len(first), len(x)))
    results[:, :CHUNK] = first

    def fill(start: int) -> None:
        results[:, start : start + CHUNK] = function(x[start : start + CHUNK])

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4) if len(x) > MANY else 1) as threads:
        list(threads.map(fill, range(CHUNK, len(x), CHUNK)))
    return results


def _by_table(function: Function, x: Array) -> Array:
    """Interpolate between some of the points, in each gap whose middle shows that to be exact enough."""
    along = x[:, 0]
    nodes = np.unique(np.sort(along)[np.linspace(0, len(x) - 1, NODES).astype(int)])
    both = np.sort(np.append(nodes, (nodes[:-1] + nodes[1:]) / 2))
    table = _by_chunks(function, both[:, None])
    misses = np.abs((table[:, :-1:2] + table[:, 2::2]) / 2 - table[:, 1::2])
    allowed = TABLE_TOLERANCE * np.minimum(table.std(axis=1, keepdims=True), 100 * np.abs(table[:, 1::2]))
    rough = np.append((misses > allowed).any(axis=0), False)[np.searchsorted(nodes, along, side="right") - 1]
    results = np.array([np.interp(along, both, column) for column in table])
    results[:, rough] = _by_chunks(function, x[rough])
    return results
