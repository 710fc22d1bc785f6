"""Find the rows of totals and averages under each group of runs, which would otherwise pass for runs."""

import re

import numpy as np

from similitude.arrays import Mask
from similitude.errors import DataError
from similitude.tables.grid import Grid, matches, shown
from similitude.tables.layout import Row
from similitude.tables.numerals import Numerals
from similitude.tables.sheet import Lines

SUMS = r"(?:grand |sub)?totals?|sum|summe|gesamt|somme|totale|average|avg\.?|mean|mittelwert|moyenne"
STATISTIC = rf"{SUMS}|min(?:imum)?|max(?:imum)?|median|count|sd|st(?:d|andard)?\.? ?(?:dev\.?|deviation)?"
LABEL = rf"(?:{STATISTIC}) ?:?|.* (?:{SUMS})"  # a spreadsheet's subtotals are called "Rig A Average"


def borne_out(grid: Grid, rows: Lines) -> Mask:
    """The rows with such a label whose numbers agree. If the first do not, the label is a category, as in "total"."""
    found = np.zeros(len(rows), dtype=bool)
    labelled = np.flatnonzero(matches(grid.leading(rows), LABEL))
    start = 0
    for group in np.split(labelled, np.flatnonzero(np.diff(labelled) > 1) + 1) if len(labelled) else ():
        runs, first = rows[start : group[0]], rows[group[:10]]
        if len(runs) and any(_summarises(Row.of(grid, row), grid, runs) for row in first):
            found[group[:10]], start = True, group[-1] + 1
        elif start:
            raise DataError(
                f"{grid.place(first[0])}: {shown(grid.leading(first)[0].as_py())} is labelled as a summary, but its "
                f"numbers are not those of {grid.span(runs)}. Delete it, or give it another label if it is a run."
            )
        else:
            break
    return found


def _summarises(row: Row, grid: Grid, runs: Lines) -> bool:
    """Whether each of its numbers is the sum, mean, least or greatest of those runs, to the digits that it shows."""
    agree = np.full(4, bool(row.numbers))
    for k in row.numbers:
        values = Numerals.of(grid.column(k, np.r_[runs, row.index])).values
        if not len(known := values[:-1][np.isfinite(values[:-1])]):
            return False
        decimals = re.search(r"[.,](\d*)(?:[ed]([+-]?\d{1,2}))?", row.cells[k], re.IGNORECASE)
        step = 10.0 ** (int(decimals[2] or 0) - len(decimals[1])) if decimals else 1.0
        statistics = [known.sum(), known.mean(), known.min(), known.max()]
        agree &= np.isclose(statistics, values[-1], rtol=1e-9, atol=min(step / 2, abs(values[-1]) / 20 or step / 2))
    return bool(agree.any())
