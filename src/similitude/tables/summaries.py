"""Find the rows of totals and averages under or over the runs, which would otherwise pass for runs."""

import re
from collections.abc import Callable, Iterable
from functools import cache

import numpy as np
import pyarrow.compute as pc

from similitude.arrays import Array, Mask
from similitude.errors import DataError
from similitude.tables.grid import Grid, mask, matches, says, shown
from similitude.tables.layout import Row
from similitude.tables.numerals import Numerals
from similitude.tables.sheet import Lines

_SUMS = r"(?:grand |sub)?totals?|sum|summe|gesamt|somme|totale|average|avg\.?|mean|mittelwert|moyenne"
_OTHERS = r"min(?:imum)?|max(?:imum)?|median|count|sd|st(?:d|andard)?\.? ?(?:dev\.?|deviation)?"
SUM, STATISTIC = f"(?:{_SUMS}) ?:?", f"(?:{_SUMS}|{_OTHERS}) ?:?"
LABEL = rf"{STATISTIC}|.* (?:{_SUMS})"  # a spreadsheet's subtotals are called "Rig A Average"
TAIL = 5  # the rows at either end that may be statistics, such as the mean, deviation, least, greatest and count
MOST_SUSPECTS = 500  # other rows that are looked at
LUCK = 0.03  # a row is suspected only if a run would come as near the means and sums less often than this


def _under_groups(grid: Grid, rows: Lines) -> Mask:
    """The rows with such a label that summarise those before them. If the first do not, the label is a category."""
    found = np.zeros(len(rows), dtype=bool)
    labelled = np.flatnonzero(says(grid.leading(rows), LABEL))
    start = 0
    for group in np.split(labelled, np.flatnonzero(np.diff(labelled) > 1) + 1) if len(labelled) else ():
        runs, first = rows[start : group[0]], rows[group[:10]]
        if len(runs) and any(_summarises(Row.of(grid, row), grid, runs) for row in first):
            found[group[:10]], start = True, group[-1] + 1
        elif start:
            raise DataError(
                f"{grid.place(first[0])}: {shown(grid.leading(first)[0].as_py())} is labelled as a summary, but its "
                f"numbers are not those of {grid.span(sorted(runs))}. Delete it, or relabel it if it is a run."
            )
        else:
            break
    return found


def _over_groups(grid: Grid, rows: Lines) -> Mask:
    labelled = says(grid.leading(rows[:1]), LABEL).any()
    return _under_groups(grid, rows[::-1])[::-1] if labelled else np.zeros(len(rows), dtype=bool)


def _closing(grid: Grid, rows: Lines) -> Mask:
    """The labelled statistics at the end, if one number of their total or average bears that out."""
    labels = grid.leading(rows[1:][-10:][::-1])
    count = int(np.logical_and.accumulate(says(labels, STATISTIC)).sum())
    found, sums = np.arange(len(rows)) >= len(rows) - count, np.flatnonzero(says(labels[:count], SUM))
    row, runs = Row.of(grid, rows[-1 - sums[-1]]) if len(sums) else None, rows[~found]
    if row is None or mask(pc.equal(grid.column(min(row.filled), runs), row.texts[0])).any():
        return np.zeros_like(found)  # a label that runs have too is a category, such as static and total
    for k in row.numbers:
        values = Numerals.of(grid.column(k, np.r_[runs, row.index])).values
        known = values[:-1][np.isfinite(values[:-1])]
        if np.isnan(values[-1]) or np.isclose(values[-1], known.sum() / np.array([1, len(known) or 1]), 0.01).any():
            return found
    raise DataError(
        f"{grid.place(row.index)}: {shown(row.texts[0])} may be a run or a summary of the rows above. Set "
        f"last_row = {grid.lines[runs[-1]]} to leave it out, or last_row = {grid.lines[rows[-1]]} to keep it."
    )


def _summarises(row: Row, grid: Grid, runs: Lines) -> bool:
    """Whether each of its numbers is the sum, mean, least or greatest of those runs, to the digits that it shows."""
    agree = np.full(4, bool(row.numbers))
    for k in row.numbers:
        values = Numerals.of(grid.column(k, np.r_[runs, row.index])).values
        if not len(known := values[:-1][np.isfinite(values[:-1])]):
            return False
        statistics = [known.sum(), known.mean(), known.min(), known.max()]
        agree &= np.isclose(statistics, values[-1], rtol=1e-9, atol=_rounding(row.cells[k], values[-1]))
    return bool(agree.any())


def _unlabelled(grid: Grid, rows: Lines) -> Mask:
    """The rows of means or sums that lack the runs' first cell, or stand apart. Raises if one could be a run."""
    found = np.zeros(len(rows), dtype=bool)
    column = cache(lambda k: Numerals.of(grid.column(k, rows)).values)
    heads = grid.column(min(Row.of(grid, rows[0]).filled), rows)
    headless = matches(heads, "")
    headless &= 2 * headless.sum() < len(rows)  # where only a group's first run is named, an empty cell says nothing
    opens = np.r_[True, np.diff(rows) > 1]
    closes = np.r_[opens[1:], True]
    tail = np.arange(len(rows)) >= len(rows) - TAIL
    renamed = np.r_[True, mask(pc.not_equal(heads[1:], heads[:-1]))]
    groups = np.maximum.accumulate(np.where([opens, renamed], np.arange(len(rows)), 0), axis=1)
    after = 0
    for k in np.union1d(np.flatnonzero(headless | closes)[:MOST_SUSPECTS], np.flatnonzero(tail)).tolist():
        row, others = Row.of(grid, rows[k]), np.flatnonzero(~found[:k])
        starts = {0, after, *np.maximum(after, groups[:, max(k - 1, 0)]).tolist()}
        if not any(_beyond_luck(row, k, others[others >= start], column, headless[k]) for start in starts):
            continue
        alone = (headless[k] or opens[k]) if closes[k] else (headless[k] and not headless[k + 1])
        if not alone:
            remedy = f"Set last_row = {grid.lines[rows[k - 1]]} to leave it out, or" if tail[k] else "Delete it, or set"
            raise DataError(
                f"{grid.place(row.index)}: {row} may be a run, but its numbers are the means or sums of the rows "
                f"above. {remedy} last_row = {grid.lines[rows[-1]]} to keep it."
            )
        found[k], after = True, k + 1
    return found


def _opening(grid: Grid, rows: Lines) -> Mask:
    """The statistics just under the header, labelled or not. Raises if they could be runs."""
    found = np.zeros(len(rows), dtype=bool)
    if len(rows) < 3:
        return found
    column = cache(lambda k: Numerals.of(grid.column(k, rows)).values)
    heads = grid.column(grid.indent(rows[: TAIL + 1]), rows)
    marked = matches(heads, f"|{LABEL}") if not heads[0].as_py() or says(heads[:1], LABEL)[0] else found.copy()
    gaps = np.flatnonzero(grid.filled[rows[1 : TAIL + 1] - 1] == 0)
    count = min(int(marked.argmin()), TAIL) or int(gaps[0] + 1 if len(gaps) else 1)
    # Where later rows start in the same way, an empty cell is a gap and a label is a category.
    odd = bool(marked[0]) and not mask(pc.equal(heads[1 if heads[0].as_py() else count :], heads[0])).any()
    head, runs = [Row.of(grid, row) for row in rows[:count]], count + np.flatnonzero(~marked[count:])
    borne = any(_beyond_luck(row, k, runs, column, odd) for k, row in enumerate(head))
    if borne and (odd or (count == 1 and 0 in gaps)):
        found[:count] = True
    elif borne or (odd and matches(heads[:count], SUM).any()):
        raise DataError(
            f"{grid.place(rows[0])}: {head[0]} may be a run or a summary of the rows below. Start it with # to leave "
            f"it out, or set last_row = {grid.lines[rows[-1]]} to keep it."
        )
    return found


# By where the runs that they summarise stand. Each search sees the rows that the earlier ones leave.
SEARCHES = {"below": (_over_groups, _opening), "above": (_under_groups, _closing, _unlabelled)}


def may_hold_summary(columns: Iterable[Array]) -> bool:
    """A quick and generous test of both ends of a long table's numbers, whose spellings are not at hand."""
    near = np.ones(2 * TAIL, dtype=bool)
    for column in columns:
        runs, ends = column[TAIL:-TAIL], np.r_[column[:TAIL], column[-TAIL:]]
        if near.any() and len(runs := runs[np.isfinite(runs)]):
            gaps = np.abs(ends - [[runs.mean()], [runs.sum()]]).min(axis=0)
            near &= ~(gaps > (np.abs(ends) + runs.std()) / 20)
    return bool(near.any())


def _beyond_luck(row: Row, place: int, runs: Lines, column: Callable[[int], Array], headless: bool) -> bool:
    """Whether each of its numbers is the mean or the sum of those runs, or a value that they all share.

    A row that starts as a run does needs two columns of three values other than zero to bear it out, for 3 is the sum
    of the settings 0, 1 and 2. One must be lopsided, for a design's centre is the mean of all that is linear in it.
    """
    luck, telling, lopsided = 1.0, 0, False
    for k in sorted(row.numbers):
        value, known = column(k)[place], column(k)[runs]
        if not (len(known := known[np.isfinite(known)]) and np.isfinite(value)):
            return False
        rounding = _rounding(row.cells[k], value) + 1e-9 * abs(value)
        is_sum, is_mean = (abs(known.sum() / count - value) <= rounding for count in (1, len(known)))
        if not (is_sum or is_mean):
            return False
        if len(np.unique(known[known != 0])) >= (2 if headless else 3):
            room = np.ptp(known) if is_mean else np.abs(known - value).min()  # a sum may be little more than one run
            luck *= 2 * rounding / max(room, 2 * rounding)
            telling += 1
            lopsided |= not is_mean or np.ptp(np.sort(known) - np.sort(-known)) > 8 * rounding
    return luck < 3 * LUCK if headless else luck < LUCK and telling > 1 and lopsided


def _rounding(cell: str, value: float) -> float:
    """How far the number may be from what the cell shows."""
    decimals = re.search(r"[.,](\d*)(?:[ed]([+-]?\d{1,2}))?", cell, re.IGNORECASE)
    step = 10.0 ** (int(decimals[2] or 0) - len(decimals[1])) if decimals else 1.0
    return min(step / 2, abs(value) / 20 or step / 2)
