"""Units as engineers spell them, and conversion between them with Pint.

A spelling is split here into symbols and small powers, and Pint is only ever asked for one symbol at a time. So no
text from a file reaches Pint's expression evaluator, and Pint is imported only when two units really differ.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, TypeVar, cast

from similitude.errors import UnitError

Values = TypeVar("Values", bound=Any)
"""A number, an array or a Series."""

STANDARD_ATMOSPHERE = 101_325.0  # Pa
FRACTION = "fraction"  # the unit of a column that states none and whose cells are written as 25%
_LONGEST = 60  # characters

_PASCALS = {
    "Pa": 1.0, "hPa": 1e2, "kPa": 1e3, "MPa": 1e6, "mbar": 1e2, "bar": 1e5, "atm": STANDARD_ATMOSPHERE,
    "psi": 6894.757293168361, "psf": 47.88025898033584, "torr": STANDARD_ATMOSPHERE / 760, "mmHg": 133.322387415,
    "inHg": 3386.388640341, "mmH2O": 9.80665, "inH2O": 249.08891,
}  # fmt: skip
_KELVINS = {"K": 1.0, "degC": 1.0, "degF": 5 / 9, "degR": 5 / 9}
_ZEROS = {"degC": 273.15, "degF": 459.67}
_DIMENSIONLESS = {"-", "--", "–", "—", "−", "1", "/", "none", "dimensionless", "unitless", "nd", "n.d.", FRACTION}

# Whole spellings, in lower case and without spaces. Alone, C, F and R are temperatures on a test rig.
_WHOLE = {
    **dict.fromkeys(["c", "celsius", "centigrade", "oc"], "degC"),
    **dict.fromkeys(["f", "fahrenheit", "of"], "degF"),
    **dict.fromkeys(["r", "rankine"], "degR"),
    **dict.fromkeys(["r/min", "u/min", "tr/min", "rev/min"], "rpm"),
    **dict.fromkeys(["percent", "pct"], "%"),
}
# Symbols, in lower case, whose case cannot change their meaning.
_ANY_CASE = {
    **{name.lower(): name for name in ["Pa", "hPa", "kPa", "bar", "atm", "psi", "psf", "ksi", "torr", "inHg", "mmHg"]},
    **{name.lower(): name for name in ["rpm", "Hz", "kHz", "kW", "kWh", "kJ", "kg", "kgf", "lb", "lbf", "hp", "Btu"]},
    **{name: name for name in ["deg", "rad", "min", "ft", "in", "slug", "mph", "kelvin", "rev", "ppm", "gal", "mol"]},
    **dict.fromkeys(["sec", "secs", "second", "seconds"], "s"),
    **dict.fromkeys(["hr", "hrs", "hour", "hours"], "h"),
    **dict.fromkeys(["kt", "kts", "knot", "knots"], "knot"),
    **dict.fromkeys(["degree", "degrees", "°"], "deg"),
    **dict.fromkeys(["inch", "inches"], "in"),
    **dict.fromkeys(["bhp", "shp"], "hp"),
    **{name: name for name in ["mbar", "lbm"]},
    "lbs": "lb",
    "feet": "ft",
}
# Symbols that Pint lacks or reads otherwise: to Pint, Nm is a yarn count, cfm a length and mil an angle.
_COMPOUNDS = {
    "Nm": "N m", "kNm": "kN m", "mNm": "mN m", "Ns": "N s", "kgK": "kg K", "m2K": "m2 K", "molK": "mol K",
    "ftlb": "ft lbf", "ftlbf": "ft lbf", "lbft": "ft lbf", "inlb": "in lbf", "mil": "thou",
    "cfm": "ft3/min", "gpm": "gal/min", "lpm": "L/min", "pph": "lb/h", "pps": "lb/s", "fps": "ft/s", "kph": "km/h",
    "CFM": "ft3/min", "GPM": "gal/min", "LPM": "L/min", "PPH": "lb/h", "rps": "rev/s",
}  # fmt: skip
_PINT_NAMES = {"%": "percent", "rev": "turn", "lbm": "pound"}
_FAMILIAR = re.compile(
    r"[nμumcdhkMG]?(?:m|g|s|N|Pa|bar|J|W|Wh|V|A|Ah|Hz|L|l|mol|rad|ohm|Ω)|K|h|%|deg[CFR]|k?cal|c[PS]t?|dB|oz|thou|"
    r"daN|(?:in|mm)H2O|" + "|".join(set(_ANY_CASE.values()))
)

_NUMBERED = re.compile(r"(?!(?:[kcdm]?m|ft|in)[23])[A-Za-z]+\d")  # N2 is a spool or a gas, but m2 is an area
_DEGREES = re.compile(r"(?:°|deg(?:rees?|\.)?)[ _]?([CFRK])(?![a-z])", re.IGNORECASE)
_DATUM = re.compile(r"(.+?)[ _,-]?\(?(g|gauge|gage|a|abs|absolute|d|diff)\.?\)?", re.IGNORECASE)
_SYMBOL = r"(?:in|mm)H2O|m2K|[^\W\d]+|[%°]"
_TOKEN = re.compile(
    rf"(?:(?P<symbol>{_SYMBOL})|(?P<close>\)))(?:\^?(?P<power>-?\d(?:\.5)?)(?!\d))?|[/(]|[ *·⋅.-]|1(?=/)"
)


@dataclass(frozen=True)
class _Spelling:
    powers: tuple[tuple[str, float], ...]
    datum: str = ""  # "g" gauge, "a" absolute, "d" a difference, "" not stated

    @property
    def symbol(self) -> str:
        """The unit's symbol, if it is not a product or a power."""
        return self.powers[0][0] if len(self.powers) == 1 and self.powers[0][1] == 1 else ""


def is_unit(text: str) -> bool:
    """Whether text is plainly a unit, such as `kW/m2` or `deg C`, and not a word such as `input`."""
    spelling = _parse(text)
    if spelling is None or not text.strip() or _NUMBERED.fullmatch(text.strip()):
        return False
    return all(_FAMILIAR.fullmatch(symbol) for symbol, _ in spelling.powers)


def same_unit(first: str, second: str) -> bool:
    """Whether two texts spell one unit, as `°C` and `deg C` do."""
    return first.strip() == second.strip() or (_parse(first) is not None and _parse(first) == _parse(second))


def absolute_offset(unit: str) -> float:
    """What to add to a reading to count it from absolute zero in the same unit: 273.15 for degC, 14.696 for psig."""
    spelling = _parse(unit)
    return 0.0 if spelling is None else _offset(spelling, STANDARD_ATMOSPHERE)


def convert(values: Values, source: str, target: str, *, atmosphere: float = STANDARD_ATMOSPHERE) -> Values:
    """Readings in another unit: 20 degC is 293.15 K, and 0 psig is `atmosphere` (in Pa).

    A pressure that is not marked as gauge is absolute. Units that are spelled alike need not be known.
    """
    if same_unit(source, target):
        return values
    scale, old, new = _scale(source, target), _known(source), _known(target)
    for one, other in ((old, new), (new, old)):
        if one.datum == "d" and (other.datum == "a" or _offset(other, STANDARD_ATMOSPHERE)):
            raise UnitError(f"Cannot convert {source!r} to {target!r}: one is a difference, and the other a reading.")
    shift = 0.0 if old.datum == new.datum == "g" else _offset(old, atmosphere) * scale - _offset(new, atmosphere)
    return cast(Values, values * scale + shift)


def convert_difference(values: Values, source: str, target: str) -> Values:
    """Differences, such as tolerances and uncertainties, in another unit: 9 degF is 5 K, and 1 psig is 1 psia."""
    return values if same_unit(source, target) else cast(Values, values * _scale(source, target))


def _offset(spelling: _Spelling, atmosphere: float) -> float:
    if spelling.datum == "g":
        return atmosphere / _PASCALS[spelling.symbol]
    return 0.0 if spelling.datum else _ZEROS.get(spelling.symbol, 0.0)


def _known(unit: str) -> _Spelling:
    if (spelling := _parse(unit)) is None:
        raise UnitError(f"{unit[:_LONGEST]!r} is not a known unit. Write it like 'kPa', 'kg/s' or 'W/(m2 K)'.")
    return spelling


@lru_cache(maxsize=1024)
def _parse(unit: str) -> _Spelling | None:
    if len(unit) > _LONGEST:
        return None
    text = unicodedata.normalize("NFKC", unit.replace("º", "°").replace("˚", "°")).strip()  # m² to m2, ℃ to °C
    if text[:1] + text[-1:] in ("[]", "()") and text.count(text[0]) == 1:
        text = text[1:-1].strip()
    if not text or text.lower() in _DIMENSIONLESS:
        return _Spelling(())
    text = _WHOLE.get(text.lower().replace(" ", ""), text).replace("**", "^").replace("−", "-")
    text = _DEGREES.sub(lambda match: "K" if match[1] in "Kk" else f"deg{match[1].upper()}", text)
    if (marked := _DATUM.fullmatch(text)) and (pressure := _ANY_CASE.get(marked[1].lower(), marked[1])) in _PASCALS:
        return _Spelling(((pressure, 1),), marked[2][0].lower())
    if text.removeprefix("delta_") in _KELVINS and text not in _KELVINS:
        return _Spelling(((text.removeprefix("delta_"), 1),), "d")
    powers = _powers(re.sub(r"\^[({](-?\d)[)}]", r"^\1", text))
    return None if powers is None else _Spelling(tuple(sorted((s, p) for s, p in powers.items() if p)))


def _powers(text: str) -> dict[str, float] | None:
    """The power of each symbol. All that follows a slash divides, as engineers mean in `J/kg K`."""
    groups: list[dict[str, float]] = [{}]
    signs, position = [1], 0
    while position < len(text):
        if (token := _TOKEN.match(text, position)) is None or (token["close"] and len(groups) == 1):
            return None
        position = token.end()
        if token[0] == "/":
            signs[-1] = -1
        elif token[0] == "(":
            groups.append({})
            signs.append(1)
        elif token["close"] or token["symbol"]:
            if token["close"]:
                signs.pop()
            factors = groups.pop() if token["close"] else _factors(token["symbol"], divides=signs[-1] < 0)
            for symbol, power in factors.items():
                groups[-1][symbol] = groups[-1].get(symbol, 0) + signs[-1] * power * float(token["power"] or 1)
    return groups[0] if len(groups) == 1 and groups[0] else None


def _factors(symbol: str, *, divides: bool) -> dict[str, float]:
    if symbol in _COMPOUNDS:
        return _powers(_COMPOUNDS[symbol]) or {}
    if divides and symbol == "mK":  # W/mK is per metre and kelvin
        return {"m": 1, "K": 1}
    if divides and symbol in ("C", "F", "R"):
        return {f"deg{symbol}": 1}
    return {_ANY_CASE.get(symbol.lower(), symbol): 1}


@lru_cache(maxsize=1024)
def _scale(source: str, target: str) -> float:
    """The size of the source unit in the target unit."""
    old, new = _known(source), _known(target)
    for sizes in (_PASCALS, _KELVINS):
        if old.symbol in sizes and new.symbol in sizes:
            return sizes[old.symbol] / sizes[new.symbol]
    for pound in ("lb", "lbf"):  # a thrust in lb is a force
        (size, bases), (new_size, new_bases) = _in_base_units(old, pound), _in_base_units(new, pound)
        if bases == new_bases:
            return size / new_size
        # Pint counts Hz and 1/min in radians, which makes 60 rpm 6.28 Hz. Beside turns, they count turns.
        for turning, frequency, power in ((old, new_bases, -1), (new, bases, 1)):
            counts_turns = {"rpm", "rev"} & dict(turning.powers).keys()
            if counts_turns and frequency == {"second": -1} and {"second": -1, "radian": 1} in (bases, new_bases):
                return size / new_size * _definition("rev")[0] ** power
    raise UnitError(f"Cannot convert {source!r} to {target!r}: they measure different things. Correct one of them.")


def _in_base_units(spelling: _Spelling, pound: str) -> tuple[float, dict[str, float]]:
    size, bases = 1.0, dict[str, float]()
    for symbol, power in spelling.powers:
        factor, parts = _definition(pound if symbol == "lb" else symbol)
        if abs(power) > 9:
            raise UnitError(f"The power of {symbol!r} is too large for a unit.")
        size *= factor**power
        for base, exponent in parts.items():
            bases[base] = bases.get(base, 0) + exponent * power
    if not 1e-100 < size < 1e100:
        raise UnitError(f"A unit of {size:g} times its base units is out of range.")
    return size, {base: power for base, power in bases.items() if power}


def _definition(symbol: str) -> tuple[float, dict[str, float]]:
    """The size of one step of a unit in base units, and their powers."""
    import pint

    if symbol in _PASCALS.keys() - {"Pa"}:
        pascal, bases = _definition("Pa")
        return _PASCALS[symbol] * pascal, bases
    registry = _registry()
    try:
        name = registry.get_name(_PINT_NAMES.get(symbol, symbol))
    except pint.PintError:
        name = ""
    if not name:
        raise UnitError(f"{symbol!r} is not a known unit. Write it like 'kPa', 'kg/s' or 'W/(m2 K)'.")
    if re.search("decibel|neper|octave|decade", name):
        raise UnitError(f"{symbol!r} is logarithmic and is not converted. Use one unit for the column in every file.")
    size, root = registry.get_root_units(registry.UnitsContainer({name: 1}), check_nonmult=False)
    return float(size), dict(registry.Quantity(1, root).unit_items())


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()
