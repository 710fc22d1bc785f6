"""Tell the sheets that only repeat or summarise a workbook's others, which would pass for processes of their own."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np

from similitude.errors import DataError, listed
from similitude.tables.selection import with_warnings
from similitude.tables.sheet import Sheet
from similitude.tables.tabs import MOST, Tab

_DIGEST = re.compile(
    r"(?:all|summary|overview|combined|merged|totals?|comparison|averages|means|pivot|alle|gesamt|übersicht|"
    r"zusammenfassung)(?:[ _-]?(?:data|rigs|runs|results|tests|table|daten))?",
    re.IGNORECASE,
)


def without_digests(sheets: Sequence[Sheet], source: str) -> list[Sheet]:
    """The sheets that hold each run once. Raises if one draws on others, but has numbers that they do not explain."""
    tabs = [Tab(sheet) for sheet in sheets if len(sheet.frame)]
    if len(tabs) < 2:
        return list(sheets)
    reasons: dict[Sheet, str] = {}
    wholes = {tab: [other for other in tabs if other is not tab and tab.stands_in(other)] for tab in tabs}
    # Whole copies go first, and parts last: each rig's sheet is a part of the one that gathers them all.
    for judge in (_as_copy, _as_digest, _as_part):
        for tab in sorted(tabs, key=lambda tab: (tab.size, len(tab.sheet.name)))[::-1]:
            among = tabs if judge is _as_digest else wholes[tab]
            others = [other for other in among if other is not tab and other.sheet not in reasons]
            if others and tab.sheet not in reasons:
                reasons |= judge(tab, others, source)
    left = [
        f"Left out sheet {sheet.name!r}, which {reason}. Set sheet = {sheet.name!r} to read it."
        for sheet, reason in reasons.items()
    ]
    passed_on = [text for sheet in reasons for text in sheet.warnings if text.startswith("Left out sheet")]
    return with_warnings([sheet for sheet in sheets if sheet not in reasons], [*passed_on, *left])


def _as_copy(tab: Tab, wholes: Sequence[Tab], source: str) -> dict[Sheet, str]:
    twins = [other for other in wholes if other.shape == tab.shape]
    return {tab.sheet: f"repeats {_names(twins[:1])}"} if twins else {}


def _as_part(tab: Tab, wholes: Sequence[Tab], source: str) -> dict[Sheet, str]:
    """What several sheets hold is settings, and no copy."""
    return {tab.sheet: f"repeats rows of {_names(wholes)}"} if len(wholes) == 1 else {}


def _as_digest(tab: Tab, others: Sequence[Tab], source: str) -> dict[Sheet, str]:
    drawn = {other: tab.drawn_from(other) for other in others}
    sources = [other for other in others if drawn[other][0]]
    held = [other for other in others if drawn[other][1]]
    counts = Counter(row for other in sources for row in drawn[other][0])
    measured = np.flatnonzero(np.any([np.isfinite(values) for values, _ in tab.numbers.values()], axis=0))
    explained = bool(counts) and counts.keys() >= set(measured.tolist())
    # Rigs that were run at the same settings agree in the same rows. A digest has some rows of each.
    gathers = any(_apart(*pair) for pair in combinations({frozenset(drawn[other][0]) for other in held}, 2))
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
    if named and cited > 1 and (tab.size <= len(others) or not tab.texts) and not held:
        return {tab.sheet: "summarises the other sheets"}
    rest = [other.sheet.name for other in others]
    raise DataError(
        f"{source}: sheet {tab.sheet.name!r} may repeat or summarise {_names(sources or others)}, or hold runs of its "
        f"own. Set sheet to those that hold each run once, such as sheet = {rest!r}; or hide it in Excel."
    )


def _is_within(part: Tab, whole: Tab) -> bool:
    return part.has_only_columns_of(whole) and len(part.drawn_from(whole)[0]) == part.size


def _apart(one: frozenset[int], other: frozenset[int]) -> bool:
    return len(one ^ other) >= MOST * len(one | other) and bool(one - other and other - one)


def _names(tabs: Collection[Tab]) -> str:
    return listed(repr(tab.sheet.name) for tab in tabs)
