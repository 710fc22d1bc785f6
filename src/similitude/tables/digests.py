"""Tell the sheets that only repeat or summarise a workbook's others, which would pass for processes of their own."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from similitude.arrays import Array
from similitude.errors import DataError, UnitError, listed
from similitude.tables.headers import quantity_key
from similitude.tables.selection import with_warnings
from similitude.tables.sheet import Sheet
from similitude.units import convert

_DIGEST = re.compile(
    r"(?:all|summary|overview|combined|merged|totals?|comparison|averages|means|pivot|alle|gesamt|übersicht|"
    r"zusammenfassung)(?:[ _-]?(?:data|rigs|runs|results|tests|table|daten))?",
    re.IGNORECASE,
)
_MOST = 0.8  # the share of rows that counts as nearly all
_Form = tuple[tuple[str, str, int], ...]  # each column's key, unit and decimals


@dataclass(frozen=True, eq=False)
class _Tab:
    sheet: Sheet
    _known: dict[_Form, list[int]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.sheet.frame)

    @cached_property
    def keys(self) -> dict[str, str]:
        """By column, what it shares with its namesakes on other sheets. `T` and `t` stay apart."""
        keys = {name: quantity_key(name) for name in self.sheet.frame.columns}
        counts = Counter(keys.values())
        return {name: key if counts[key] == 1 else name for name, key in keys.items()}

    @cached_property
    def numbers(self) -> dict[str, tuple[Array, str]]:
        """By the key of each column of numbers, its values and its unit."""
        frame, units = self.sheet.frame, self.sheet.units
        names = [name for name in self.keys if frame[name].dtype.kind in "if" or name in self.sheet.faults]
        columns = {name: pd.to_numeric(frame[name], errors="coerce").to_numpy(float) for name in names}
        return {self.keys[name]: (values, units.get(name, "")) for name, values in columns.items()}

    @cached_property
    def texts(self) -> dict[str, list[str]]:
        columns = {key: self.sheet.frame[name] for name, key in self.keys.items()}
        return {key: c.fillna("").astype(str).tolist() for key, c in columns.items() if c.dtype.kind not in "if"}

    @cached_property
    def form(self) -> _Form:
        return tuple((key, unit, _decimals(values)) for key, (values, unit) in self.numbers.items())

    def rows(self, form: _Form) -> list[int]:
        """A hash of each row as it would be written in that form, and then of the columns' statistics."""
        if form not in self._known:
            columns = [_rounded(_with_statistics(_in_unit(*self.numbers[key], unit)), n) for key, unit, n in form]
            self._known[form] = pd.util.hash_pandas_object(pd.DataFrame(np.transpose(columns)), index=False).tolist()
        return self._known[form]

    def drawn_from(self, other: "_Tab") -> tuple[set[int], bool]:
        """Its rows whose numbers are the other's runs or statistics, and whether it has nearly all of those runs."""
        if len(form := tuple(column for column in self.form if column[0] in other.numbers)) < 2:
            return set(), False
        own, theirs = self.rows(form)[: len(self)], other.rows(form)
        shared = set(own).intersection(theirs)
        held = sum(row in shared for row in theirs[: len(other)])
        return {k for k, row in enumerate(own) if row in shared}, held > 1 and held >= _MOST * len(other)

    def stands_in(self, other: "_Tab") -> bool:
        """Whether the other has each of its rows, to the last digit and word. A few coarse ones may agree by luck."""
        if not (self.numbers.keys() <= other.numbers.keys() and self.texts.keys() <= other.texts.keys()):
            return False
        form = tuple((key, unit, 9) for key, unit, _ in self.form)
        if len(form) < 2 or not set(other.rows(form)).issuperset(self.rows(form)[: len(self)]):
            return False
        own, theirs = (
            Counter(zip(tab.rows(form)[: len(tab)], *(tab.texts[key] for key in self.texts), strict=True))
            for tab in (self, other)
        )
        return own <= theirs and len(np.unique(self.numbers[form[-1][0]][0])) > 2

    def cited(self, others: Sequence["_Tab"]) -> int:
        """How many of the others it names, in a column of labels or in headers that they lack."""
        names = [_words(other.sheet.name) for other in others]
        foreign = {key for other in others for key in other.keys.values()}
        headers = [_words(name) for name, key in self.keys.items() if key not in foreign]
        spelled = [name for name in names if any(word.isalpha() for word in name) and len("".join(name)) > 1]
        counts = [sum(any(name <= header for header in headers) for name in spelled)]
        for labels in ({*map(_words, set(cells))} for key, cells in self.texts.items() if key not in foreign):
            meant = ([name for name in names if label and (label <= name or name <= label)] for label in labels)
            counts.append(len({each[0] for each in meant if len(each) == 1}))
        return max(counts)


def without_digests(sheets: Sequence[Sheet], source: str) -> list[Sheet]:
    """The sheets that hold each run once. Raises if one draws on others, but has numbers that they do not explain."""
    tabs = [_Tab(sheet) for sheet in sheets if len(sheet.frame)]
    if len(tabs) < 2:
        return list(sheets)
    reasons: dict[Sheet, str] = {}
    # Whole copies go first, and parts last: each rig's sheet is a part of the one that gathers them all.
    for judge in (_as_copy, _as_digest, _as_part):
        for tab in sorted(tabs, key=lambda tab: (len(tab), len(tab.sheet.name)))[::-1]:
            others = [other for other in tabs if other is not tab and other.sheet not in reasons]
            if others and tab.sheet not in reasons:
                reasons |= judge(tab, others, source)
    left = [
        f"Left out sheet {sheet.name!r}, which {reason}. Set sheet = {sheet.name!r} to read it."
        for sheet, reason in reasons.items()
    ]
    passed_on = [text for sheet in reasons for text in sheet.warnings if text.startswith("Left out sheet")]
    return with_warnings([sheet for sheet in sheets if sheet not in reasons], [*passed_on, *left])


def _as_copy(tab: _Tab, others: Sequence[_Tab], source: str) -> dict[Sheet, str]:
    twins = [other for other in others if other.sheet.frame.shape == tab.sheet.frame.shape and tab.stands_in(other)]
    return {tab.sheet: f"repeats {_names(twins[:1])}"} if twins else {}


def _as_part(tab: _Tab, others: Sequence[_Tab], source: str) -> dict[Sheet, str]:
    """What several sheets hold is settings, and no copy."""
    wholes = [other for other in others if tab.stands_in(other)]
    return {tab.sheet: f"repeats rows of {_names(wholes)}"} if len(wholes) == 1 else {}


def _as_digest(tab: _Tab, others: Sequence[_Tab], source: str) -> dict[Sheet, str]:
    drawn = {other: tab.drawn_from(other) for other in others}
    sources = [other for other in others if drawn[other][0]]
    held = [other for other in others if drawn[other][1]]
    counts = Counter(row for rows, _ in drawn.values() for row in rows)
    measured = np.flatnonzero(np.any([np.isfinite(values) for values, _ in tab.numbers.values()], axis=0))
    explained = bool(counts) and counts.keys() >= set(measured.tolist())
    # Rigs that were run at the same settings agree in the same rows. A digest has some rows of each.
    gathers = any(_apart(drawn[one][0], drawn[other][0]) for one, other in combinations(held, 2))
    picks = explained and len({min(drawn[each][0]) for each in sources}) > 1 and max(counts.values()) == 1
    named, cited = _DIGEST.fullmatch(tab.sheet.name.strip()) is not None, tab.cited(others)
    if not (gathers or picks or named or cited > 1):
        return {}
    labelled = bool(tab.sheet.sections) or cited > 1
    richer = any(
        tab.numbers.keys() - other.numbers.keys() or len(tab.texts.keys() - other.texts.keys()) > (cited > 1)
        for other in held
    )
    if explained and not richer and (gathers or named or cited > 1):
        return {tab.sheet: f"repeats or summarises {_names(sources)}"}
    if labelled and held == list(others) and all(_is_within(other, tab) for other in held):
        return {other.sheet: f"repeats rows of {_names([tab])}" for other in held}
    if named and cited > 1 and (len(tab) <= len(others) or not tab.texts) and not held:
        return {tab.sheet: "summarises the other sheets"}
    rest = [other.sheet.name for other in others]
    raise DataError(
        f"{source}: sheet {tab.sheet.name!r} may repeat or summarise {_names(sources or others)}, or hold runs of its "
        f"own. Set sheet to those that hold each run once, such as sheet = {rest!r}; or hide it in Excel."
    )


def _is_within(part: _Tab, whole: _Tab) -> bool:
    columns = part.numbers.keys() <= whole.numbers.keys() and part.texts.keys() <= whole.texts.keys()
    return columns and len(part.drawn_from(whole)[0]) == len(part)


def _apart(one: set[int], other: set[int]) -> bool:
    return len(one ^ other) >= _MOST * len(one | other) and bool(one - other and other - one)


def _names(tabs: Collection[_Tab]) -> str:
    return listed(repr(tab.sheet.name) for tab in tabs)


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d_]+|\d+(?:\.\d+)?", text.casefold())) or frozenset([text])


def _in_unit(values: Array, unit: str, wanted: str) -> Array:
    try:
        return convert(values, unit, wanted) if unit and wanted else values
    except UnitError:
        return values


def _with_statistics(values: Array) -> Array:
    known = values[np.isfinite(values)] if np.isfinite(values).any() else np.full(1, np.nan)
    return np.asarray(np.r_[values, known.mean(), np.median(known), known.sum(), known.min(), known.max()])


def _decimals(values: Array) -> int:
    """The fewest that the values can be written with, up to nine."""
    return next((n for n in range(9) if np.allclose(_rounded(values, n), values, 1e-12, 0, equal_nan=True)), 9)


def _rounded(values: Array, decimals: int) -> Array:
    """As a spreadsheet rounds, with halves away from zero. At nine decimals it keeps seven digits, of any size."""
    with np.errstate(over="ignore", invalid="ignore"):
        nudged = values * (1 + 1e-12)
        return np.asarray((nudged.round(decimals) if decimals < 9 else nudged.astype(np.float32)) + 0, dtype=float)
