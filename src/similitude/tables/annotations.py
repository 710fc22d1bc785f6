"""Find the rows such as `Accuracy` or `Slope` over or under the runs, which would otherwise pass for runs."""

import numpy as np
import pyarrow.compute as pc

from similitude.arrays import Mask
from similitude.errors import DataError
from similitude.tables.grid import Grid, mask, matches, says
from similitude.tables.layout import Row
from similitude.tables.numerals import Numerals
from similitude.tables.sheet import Lines
from similitude.tables.summaries import TAIL

_SPREADS = r"uncertaint(?:y|ies)|accuracy|tolerance|resolution|st(?:d|andard)?\.? ?(?:dev\.?|deviation|error)"
_ASIDE = r"(?: ?[(\[±].*)? ?:?"
ANNOTATION = rf"(?:{_SPREADS}|channel|slope|intercept|variance|(?:upper|lower) limit){_ASIDE}"


def find_section_annotations(grid: Grid, rows: Lines) -> Mask:
    """The rows such as `Accuracy` that open or close each section. `Channel` or `Slope` there may name a run."""
    if not (breaks := np.diff(rows) > 1).any():
        return np.zeros(len(rows), dtype=bool)
    found = says(grid.leading(rows), f"(?:{_SPREADS}){_ASIDE}")
    ends = np.r_[True, breaks] | np.r_[breaks, True]
    return found if ends[found].all() and not found.all() else np.zeros_like(found)


def find_annotations(grid: Grid, rows: Lines) -> Mask:
    """The rows at either end that describe the columns, as `Accuracy` does. Raises if one could be a run.

    A word among numbered runs is suspect if its row has numbers beyond all of theirs.
    """
    ends = np.union1d(np.arange(len(rows))[:TAIL], np.arange(len(rows))[-TAIL:])
    heads = grid.column(grid.indent(rows[ends]), rows)
    words = np.zeros(len(rows), dtype=bool)
    for k in ends[says(heads.take(ends), rf"\pL\D*|{ANNOTATION}")].tolist():
        words[k] = mask(pc.equal(heads, heads[k])).sum() == 1  # a label that repeats is a category
    words &= np.logical_and.accumulate(words) | np.logical_and.accumulate(words[::-1])[::-1]
    if words.all() or not words.any():
        return np.zeros_like(words)
    found, runs = words & matches(heads, ANNOTATION), rows[~words]
    if len(runs) > 2 and matches(heads.filter(~words), r"\d+").all():
        for row in (Row.of(grid, index) for index in rows[words & ~found]):
            columns = (Numerals.of(grid.column(k, np.r_[row.index, runs])).values for k in row.numbers)
            if any((values[0] < values[1:]).all() or (values[0] > values[1:]).all() for values in columns):
                raise DataError(
                    f"{grid.place(row.index)}: {row} may not be a run: its values lie beyond the numbered "
                    f"runs'. Start it with # to leave it out, or set last_row = {grid.lines[rows[-1]]} to keep it."
                )
    return found
