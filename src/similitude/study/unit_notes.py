"""What was assumed in bringing the tables into one unit."""

import re
from collections.abc import Iterator, Mapping

import pandas as pd

from similitude.errors import listed
from similitude.study.parts import Part
from similitude.study.vocabulary import Vocabulary
from similitude.units import FRACTION, STANDARD_ATMOSPHERE, absolute_offset, same_unit

_DIFFERENCE = re.compile(r"^(?:[Δ∆]|delta|d_?t)|rise|drop|diff", re.IGNORECASE)


def unit_notes(columns: Vocabulary, translated: Mapping[Part, pd.DataFrame]) -> Iterator[str]:
    for name, column in columns.items():
        if not (column.text or column.like):
            holders = {part: table[name] for part, table in translated.items() if name in table.columns}
            yield from _notes_on(name, column.unit, holders)


def _notes_on(name: str, unit: str, holders: Mapping[Part, "pd.Series[float]"]) -> Iterator[str]:
    stated = [part.units[name] for part in holders if name in part.units]
    silent = [part.place for part, values in holders.items() if name not in part.units and values.notna().any()]
    gauge = [part for part in holders if name in part.units and _is_gauge(part.units[name]) != _is_gauge(unit)]
    if places := [part.place for part in gauge if part.atmosphere == STANDARD_ATMOSPHERE]:
        yield (
            f"{name!r} in {listed(places)} is converted between gauge and absolute pressure at the standard "
            "atmosphere. Set `atmosphere` for the file if you know that day's."
        )
    if silent and stated and not (all(same_unit(other, unit) for other in stated) and _of_one_size(name, holders)):
        yield (
            f"{name!r} has no unit in {listed(silent)}, and is taken to be in {unit or FRACTION}. "
            "If not, set `units` there."
        )
    if _DIFFERENCE.search(name) and len({absolute_offset(u) for u in (unit, *stated) if not _is_gauge(u)}) > 1:
        yield (
            f"{name!r} is converted as a temperature, 0 degC being 273.15 K. If it is a difference, give its `unit` "
            "as K, and the files' `units` as delta_degC or delta_degF."
        )


def _is_gauge(unit: str) -> bool:
    return absolute_offset(unit) > 0 and not same_unit(unit, "degC") and not same_unit(unit, "degF")


def _of_one_size(name: str, holders: Mapping[Part, "pd.Series[float]"]) -> bool:
    """Whether the tables that give no unit could share that of the others, unlike 0.85 beside 85 %."""
    sizes = pd.Series([values.abs().max() for values in holders.values()])
    stated = sizes[[name in part.units for part in holders]]
    return not ((sizes < stated.min() / 10) | (sizes > 10 * stated.max())).any()
