"""Tell a unit at the end of a name, as in `p_kPa` or `thrust N`, from a subscript, as in `p_atm` or `C_N`."""

import re
from functools import lru_cache

from similitude.tables.spellings import ARTICLE

# These are units after any name.
_PLAIN = re.compile(
    r"%|°[CFR]?|deg(?:[ _]?[CFRK])?|[hkMG]?Pa|mbar|bar[ag]|psi[agd]?|inHg|mmHg|[µμmk]m|[km]N|daN|lb[fms]|kgf?|k?Nm|"
    r"[kM][WJ]|kWh|mV|pct|percent|ppm|mph|kph|kts|cfm|[gl]pm|pph|"
    r"(?:k?g|lbm?|m[23]?|km|ft3?|m?l|[kM]?[WJ]|rad|deg)(?:/|_per_|_)(?:s|h|hr|min|m[23²³]|kg|kWh)",
    re.IGNORECASE,
)
# These only after a name for what they measure: one with such a word in it, or that starts with such a symbol.
_MEASURES = (
    ("N kN lb", "thrust|force|drag|lift|load|weight", "F[xyz]?"),
    ("K C F", "temp|temperature?|tamb|egt", r"T[ts]?\d*"),
    ("bar MPa", "pressure|press|druck|boost", r"d?[pP][cts]?\d*"),
    ("rpm Hz kHz", "speed|frequency|freq|drehzahl", r"[Nnf]\d?"),
    ("W hp", "power|heat|leistung", "P"),
    ("Nm kNm", "torque|moment", "M[xyz]?"),
    ("V", "voltage", "U"),
    ("A", "current", "I"),
    ("s ms min h", "time|duration|delay", "t"),
    ("m cm ft", "length|diameter|height|altitude|span|chord|radius|depth", "alt"),
    ("g lb", "mass|weight", "wt"),
)
# Where a header is all in one case, MV is no megavolt, nor G gauss, nor S siemens.
_CASED = {symbol.lower(): symbol for symbol in ("mV", "mm", "km", "MPa", "kN", "g", "m", "m2", "m3", "s", "h")}
_THING = re.compile(rf"{ARTICLE}|shaft|test|sample|(?:.*[ _])?per", re.IGNORECASE)  # in "Motor kW", kW is the name
_QUALIFIER = re.compile(r"_(?:sd|std|err|unc|achieved|commanded|expected|predicted|lower|upper)$")


@lru_cache(maxsize=4096)
def split_ending(header: str) -> tuple[str, str]:
    """The name and its unit, or the whole header and nothing. `p_kPa_achieved` gives `p_achieved`."""
    bare = _QUALIFIER.sub("", header)
    for gap in re.finditer(r"(?<=[^ _])[ _]+|(?<=[^\W_])(?=%$)", bare):
        name, ending = bare[: gap.start()], bare[gap.end() :]
        if unit := _unit(name, ending):
            return (header, "") if _THING.fullmatch(name) else (name + header[len(bare) :], unit)
    return header, ""


def _unit(name: str, ending: str) -> str:
    words = re.split(r"[ _]+", name)
    for units, spelled, symbol in _MEASURES:
        worded = any(re.fullmatch(rf"(?:{spelled})\d*", word, re.IGNORECASE) for word in words)
        for unit in units.split() if worded or re.fullmatch(symbol, words[0]) else ():
            # Case tells T_C from a chamber's T_c, unless it is the same throughout, as in temp_c.
            caseless = len(unit) > 1 or (worded and (name + ending).islower())
            if ending == unit or (caseless and ending.lower() == unit.lower()):
                return unit
    if not _PLAIN.fullmatch(ending):
        return ""
    unit = re.sub(r"_per_|_(?![CFRK]$)", "/", ending, flags=re.IGNORECASE)
    one_case = (name + ending).isupper() or ending.islower()
    return "/".join(_CASED.get(symbol.lower(), symbol) for symbol in unit.split("/")) if one_case else unit
