"""A Python callable as a relative. It is sampled into a table, so a saved model never needs its code."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from similitude.columns import numbers
from similitude.errors import DataError
from similitude.schema import Schema

Solver = Callable[[pd.DataFrame], Any]
"""From a table of inputs and configuration to the outputs: a DataFrame, a mapping by name, or an array."""

NAME = "(base)"


def tabulate(solver: Solver, schema: Schema, configuration: Mapping[str, Any], count: int | None) -> pd.DataFrame:
    """The solver's outputs at points spread through the ranges. It gives NaN where it has no answer."""
    points = schema.sample(count or min(40 + 30 * len(schema.inputs), 250))
    for name, value in configuration.items():
        points[name] = value
    answer = solver(points.copy())
    names = [output.name for output in schema.outputs]
    try:
        if isinstance(answer, pd.DataFrame | Mapping):
            results = pd.DataFrame(answer).set_axis(points.index)
        else:
            results = pd.DataFrame(np.asarray(answer, dtype=float).reshape(len(points), len(names)), columns=names)
    except (TypeError, ValueError) as error:
        raise DataError(
            f"The base must return the outputs {names} for each of the {len(points)} rows that it is given, "
            "as a DataFrame, a mapping by name or an array."
        ) from error
    results = results.replace([np.inf, -np.inf], np.nan)
    given = [name for name in names if name in results.columns] or names[:1]
    return points.assign(
        **{name: numbers(results, name, "base's results") if name in given else np.nan for name in names}
    )
