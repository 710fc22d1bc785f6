"""What a header says: the column's name, and often its unit."""

import re
import unicodedata

from similitude.units import is_unit

_BRACKETED = re.compile(r"(.*\S)\s*\[([^\[\]]*)\]")
_PARENTHESISED = re.compile(r"(.*?\S)\s*\(((?:[^()]|\([^()]*\))*)\)")
_TRAILING = re.compile(r"(.*?\S)(?:, ?| / | in )(\S.*)")
_LONGEST = 200  # characters of a header that is searched for a unit


def split_header(header: str) -> tuple[str, str]:
    """The quantity and its unit: ("pt4", "kPa") from `pt4 [kPa]`, `pt4 (kPa)`, `pt4 (kPa, output)` or `pt4, kPa`.

    Square brackets always hold a unit, unless they hold an index. Other forms count only around a familiar unit.
    """
    if len(header) <= _LONGEST:
        if (match := _BRACKETED.fullmatch(header)) and not match[2].strip().isdigit():
            return match[1], match[2].strip()
        if match := _PARENTHESISED.fullmatch(header):
            units = [part.strip() for part in match[2].split(",") if _is_stated_unit(part)]
            if units:
                return match[1], units[0]
        if (match := _TRAILING.fullmatch(header)) and _is_stated_unit(match[2]):
            return match[1], match[2]
    return header, ""


def name_key(name: str) -> str:
    """What headers share when they differ only in case or spacing: `Fuel Flow`, `fuel_flow` and `FUELFLOW`."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name)).casefold()


def _is_stated_unit(text: str) -> bool:
    return is_unit(text) and text.strip() not in ("1", "in", "min", "c", "f", "r", "l", "none")
