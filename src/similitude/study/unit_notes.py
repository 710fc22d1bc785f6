"""What was assumed in bringing the tables into one unit, and what cannot be assumed."""

import re
from collections.abc import Iterator, Mapping

import pandas as pd

from similitude.errors import UnitError, listed
from similitude.study.parts import Part
from similitude.study.settings import FILE_NAME
from similitude.study.vocabulary import Vocabulary
from similitude.tables.selection import differs_in_size
from similitude.units import FRACTION, STANDARD_ATMOSPHERE, absolute_offset, same_unit

_DIFFERENCE = re.compile(r"^(?:[Δ∆]|delta|d_?t)|rise|drop|diff", re.IGNORECASE)


def unit_notes(columns: Vocabulary, translated: Mapping[Part, pd.DataFrame]) -> Iterator[str]:
    for name, column in columns.items():
        if not (column.text or column.like):
            holders = {part: table[name] for part, table in translated.items() if name in table.columns}
            _refuse_other_sizes(name, column.unit, holders)
            yield from _notes_on(name, column.unit, holders)


def refuse_fractions(name: str, known: "pd.Series[float]", new: Mapping[Part, pd.DataFrame]) -> None:
    """A sheet's header says per cent, and its reader may still type 0.85 for 85. `known` are the existing readings."""
    least, quartile, usual = known.abs().quantile([0, 0.25, 0.5])
    for part, table in new.items():
        if name in table.columns and name not in part.confirmed and same_unit(part.units.get(name, "%"), "%"):
            typed = table[name].abs().dropna()
            floor = least if len(typed) < 3 else quartile  # a run or two may be in a dead corner
            if typed.max() <= min(1, floor / 10) and 30 * typed.median() < usual < 300 * typed.median():
                raise UnitError(
                    f"{part.place}, column {part.headers.get(name, name)!r} is in per cent, but seems to hold "
                    f"fractions: about {typed.median():.3g} against {usual:.3g} % in the existing tables. "
                    f"If so, head it '{name} [-]'. If not, name the file under [[new.files]] in {FILE_NAME}, with "
                    f'`units = {{ "{name}" = "%" }}`.'
                )


def _refuse_other_sizes(name: str, unit: str, holders: Mapping[Part, "pd.Series[float]"]) -> None:
    """Numbers with no unit are hardly in the others' if a factor of ten parts the middle halves, as 0.85 from 85 %."""
    # A run sheet only repeats the study's unit, so it is no witness against the tables.
    stated = [part for part in holders if name in part.units and "rank" not in part.frame.columns]
    silent = [part for part in holders if name not in part.units and name in part.headers]
    if not (stated and silent):
        return
    sizes = {part: holders[part].abs().replace(0, None).astype(float) for part in (*stated, *silent)}
    middles = pd.DataFrame([each.quantile([0.25, 0.75]).to_numpy() for each in sizes.values()], columns=["low", "high"])
    known = middles[: len(stated)].dropna()
    for part, (low, high) in zip(silent, middles[len(stated) :].to_numpy(), strict=True):
        if 10 * high < known["low"].min() or low > 10 * known["high"].max():
            other = stated[known.index[0]]
            mine, theirs = sizes[part].median(), sizes[other].median()
            own = "-" if same_unit(unit, "%") and high <= 1 else "%" if not unit and low > 1 else "its unit"
            remedy = f"Head the column '{name} [{own}]'"
            if all(each.path != part.path for each in stated):  # `units` would overrule the file's other sheets too
                remedy += f', or give the file `units = {{ "{name}" = "{own}" }}` in {FILE_NAME}'
                remedy += f'. To `init`, say so with --unit "{name}={own}"'
            raise UnitError(
                f"{part.place}, column {part.headers[name]!r} has no unit, and its numbers are of another size than in "
                f"{other.place}: about {mine:.3g} against {theirs:.3g} {unit or 'as a fraction'}. {remedy}."
            )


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
    stated = [values for part, values in holders.items() if name in part.units]
    return not any(differs_in_size(values, stated) for part, values in holders.items() if name not in part.units)
