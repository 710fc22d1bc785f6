"""What a header says: the column's name, and often its unit."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from similitude.errors import DataError, SettingError, UnitError
from similitude.tables.endings import split_ending
from similitude.units import is_unit, same_unit

_BRACKETED = re.compile(r"(.*\S)\s*\[([^\[\]]*)\]")
_PARENTHESISED = re.compile(r"(.*?\S)\s*\(((?:[^()]|\([^()]*\))*)\)")
_TRAILING = re.compile(r"(.*?\S)(?:, ?| / | in )(\S.*)")
_UNITS_OR_WORDS = {"in": "out", "min": "max"}  # units, unless another header has the opposite
_LONGEST = 200  # characters of a header that is searched for a unit


def split_header(header: str) -> tuple[str, str]:
    """The quantity and its unit: ("pt4", "kPa") from `pt4 [kPa]`, `pt4 (kPa)`, `pt4 (kPa, output)` or `pt4, kPa`.

    Square brackets always hold a unit, unless they hold an index. Other forms count only around a familiar unit,
    and an ending as in `pt4_kPa` only if it could hardly be a subscript.
    """
    if len(header) <= _LONGEST:
        if (match := _BRACKETED.fullmatch(header)) and not match[2].strip().isdigit():
            return match[1], match[2].strip()
        match = _PARENTHESISED.fullmatch(header)
        if match and (unit := next(filter(_is_stated_unit, match[2].split(",")), "")):
            return match[1], unit.strip()
        if (match := _TRAILING.fullmatch(header)) and _is_stated_unit(match[2]):
            return match[1], match[2]
        return split_ending(header)
    return header, ""


def name_key(name: str) -> str:
    """What headers share when they differ only in case or spacing: `Fuel Flow`, `fuel_flow` and `FUELFLOW`."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name)).casefold()


def quantity_key(header: str) -> str:
    """What headers share when they differ only in case, spacing or unit."""
    return name_key(split_header(header)[0])


def _is_stated_unit(text: str) -> bool:
    return is_unit(text) and text.strip() not in ("1", "in", "min", "c", "f", "r", "l", "none")


def column_names(headers: Sequence[str], units_row: Sequence[str], source: str) -> tuple[list[str], dict[str, str]]:
    """Each column's name, and the units of those that state one in the header or under it.

    A unit in square brackets leaves the name, unless that would make two names alike. Any other header stays whole.
    """
    parts = [split_header(header) for header in headers]
    for word, opposite in _UNITS_OR_WORDS.items():
        if not any(header.casefold().endswith(f"({opposite})") for header in headers):
            parts = [(h, word) if h.endswith(f"({word})") else part for h, part in zip(headers, parts, strict=True)]
    # Beside `Temp A`, `Temp C` is a third probe.
    lettered = {h[:-1] for h, (_, unit) in zip(headers, parts, strict=True) if not unit and re.search("[ _][A-Z]$", h)}
    parts = [(h, "") if h[:-1] in lettered else part for h, part in zip(headers, parts, strict=True)]
    short = [name if header.endswith("]") else header for header, (name, _) in zip(headers, parts, strict=True)]
    counts = Counter(short)
    names = [name if counts[name] == 1 else header for name, header in zip(short, headers, strict=True)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        places = " and ".join(str(k + 1) for k, name in enumerate(names) if name == repeated[0])
        raise DataError(
            f"{source}: columns {places} are each named {repeated[0]!r}. Rename them, or set names = [...]."
        )
    units = {}
    for header, name, (_, unit), cell in zip(headers, names, parts, units_row or [""] * len(names), strict=True):
        under = cell[1:-1].strip() if re.fullmatch(r"\[.*\]|\([^()]*(\([^()]*\))?\)", cell) else cell
        doubtful = (unit in _UNITS_OR_WORDS and name.endswith(")")) or re.search("[ _][A-Za-z]$", header)
        if doubtful and under not in ("", "-"):
            unit = ""
        if unit and under not in ("", "-") and not same_unit(unit, under):
            raise UnitError(f"{source}: column {name!r} is in {unit!r} by its name, but {under!r} by the row of units.")
        if unit or under:
            units[name] = unit or under
    return names, units


def given_names(names: Sequence[str] | None, found: Sequence[str], source: str) -> list[str]:
    """The names that the user set, or else those found."""
    if names is not None and len(names) != len(found):
        raise SettingError(f"{source} has {len(found)} columns, but names gives {len(names)}. Give one name for each.")
    return list(found if names is None else names)
