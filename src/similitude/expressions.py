"""Arithmetic and comparisons over named columns.

The text is parsed into a tree, which is walked by the tables of operations below: nothing is compiled or run.
All arithmetic is in floating point and there are no loops, so the time is bounded by the length of the text.
"""

import ast
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from similitude.arrays import Array, Mask
from similitude.columns import labels, numbers
from similitude.errors import SettingError, UnitError, did_you_mean
from similitude.units import absolute_offset, convert, convert_difference

LONGEST = 2000  # characters
DEEPEST = 250  # operations within one another

_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
}
_COMPARISONS: dict[type, Callable[[Array, Mask], Mask]] = {  # of left - right, and whether that is zero to rounding
    ast.Lt: lambda gap, same: (gap < 0) & ~same,
    ast.LtE: lambda gap, same: (gap < 0) | same,
    ast.Gt: lambda gap, same: (gap > 0) & ~same,
    ast.GtE: lambda gap, same: (gap > 0) | same,
    ast.Eq: lambda gap, same: same,
    ast.NotEq: lambda gap, same: ~same,
}
_OF_ONE = (
    "abs",
    "sqrt",
    "exp",
    "log",
    "log10",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "tanh",
    "radians",
    "degrees",
)
_FUNCTIONS = {**dict.fromkeys(_OF_ONE, (1, 1)), "min": (2, LONGEST), "max": (2, LONGEST), "where": (3, 3)}
_QUOTED = re.compile(r"""("[^"]*"|'[^']*')|`([^`]+)`|(\^)|([^\W\d]\w*)|[\d.]+(?:[eE][-+]?\d+)?""")
_WORDS = ("and", "or", "not")


class _Value(NamedTuple):
    values: Any  # floats, with 1 and 0 for true and false and NaN for unknown
    unit: str = ""  # kept by a column, and by sums and differences of columns
    difference: bool = False  # then the unit's zero does not matter


@dataclass(frozen=True)
class Expression:
    """A formula such as "pt4 / pt0" or "phi * mach <= 3". A name with spaces or signs goes in `backticks`."""

    text: str
    names: tuple[str, ...] = field(compare=False)  # the columns that it reads
    _tree: ast.expr = field(compare=False, repr=False)

    @classmethod
    def parse(cls, text: str) -> "Expression":
        if len(text) > LONGEST:
            raise SettingError(f"An expression has {len(text):,} characters, and the limit is {LONGEST:,}. Split it.")
        words: list[str] = []

        def disguise(match: re.Match[str]) -> str:
            """Python must not see users' names, for it reserves some, such as lambda, and normalises others."""
            if match[3]:
                return "**"
            if not (name := match[2] or match[4]) or match[4] in _WORDS:
                return match[0]
            words.append(name)
            return f" _{len(words) - 1} "

        try:
            with warnings.catch_warnings(action="ignore"):
                source = _QUOTED.sub(disguise, text.replace("\n", " ")).strip()
                tree = ast.parse(source if "#" not in _QUOTED.sub("", source) else "", mode="eval").body
            for node in ast.walk(tree):
                if isinstance(node, ast.Name):
                    node.id = words[int(node.id[1:])]
        except (SyntaxError, ValueError, IndexError, RecursionError, MemoryError) as error:
            raise SettingError(
                f"Cannot read the expression {text!r}. Check its brackets and signs, "
                "and put a name that has spaces in `backticks`."
            ) from error
        try:
            return cls(text, tuple(dict.fromkeys(_columns_in(tree, 0))), tree)
        except SettingError as error:
            raise SettingError(f"In the expression {text!r}: {error}") from None

    @property
    def is_condition(self) -> bool:
        tree = self._tree
        return isinstance(tree, ast.Compare | ast.BoolOp) or isinstance(getattr(tree, "op", None), ast.Not)

    @property
    def text_names(self) -> set[str]:
        """The columns that it compares with text."""
        return {name for name, _ in self.texts}

    @property
    def texts(self) -> list[tuple[str, str]]:
        """The column and the text of each comparison such as fuel == "H2"."""
        comparisons = (node for node in ast.walk(self._tree) if isinstance(node, ast.Compare))
        return [pair for node in comparisons if (pair := _text_comparison(node))]

    def evaluate(self, table: pd.DataFrame, units: Mapping[str, str] | None = None) -> Array:
        """A value for each row: NaN where a cell is empty or the arithmetic has no finite answer.

        Columns that are added, subtracted, divided or compared are first brought to one unit, if `units` allows.
        A ratio of two such columns counts both from absolute zero.
        """
        values = np.broadcast_to(self._walk(table, units).values, len(table))
        return np.where(np.isfinite(values), values, np.nan)

    def holds(self, table: pd.DataFrame, units: Mapping[str, str] | None = None) -> Mask:
        """The rows where the condition is known to be true."""
        return np.abs(self.evaluate(table, units)) > 0

    def unit(self, units: Mapping[str, str]) -> tuple[str, bool]:
        """The unit of a sum or difference of columns, else "", and whether it is a difference."""
        result = self._walk(pd.DataFrame(columns=list(self.names), dtype=float), units)
        return result.unit, result.difference

    def __str__(self) -> str:
        return self.text

    def _walk(self, table: pd.DataFrame, units: Mapping[str, str] | None) -> _Value:
        if missing := [n for n in self.names if n not in table.columns]:
            raise SettingError(
                f"The expression {self.text!r} reads {missing[0]!r}, which is not a column. "
                f"{did_you_mean(missing[0], table.columns)}"
            )
        with np.errstate(all="ignore"):
            return _Walk(table, units or {}).value(self._tree)


def _columns_in(node: ast.expr, depth: int) -> list[str]:
    """The columns under this node, refusing whatever is not in the language."""
    if depth > DEEPEST:
        raise SettingError(f"it nests more than {DEEPEST} operations. Split it into derived columns.")
    match node:
        case ast.Name(id=name):
            return [] if name == "pi" else [name]
        case ast.Constant(value=int() | float() as number) if abs(number) < 1e308:
            return []
        case ast.Compare() if pair := _text_comparison(node):
            return [pair[0]]
        case ast.Compare(left=left, ops=ops, comparators=rest) if all(type(op) in _COMPARISONS for op in ops):
            parts = [left, *rest]
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
            parts = [left, right]
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() | ast.Not(), operand=operand):
            parts = [operand]
        case ast.BoolOp(values=parts):
            pass
        case ast.Call(func=ast.Name(id=name), args=parts, keywords=[]):
            if name not in _FUNCTIONS:
                raise SettingError(f"there is no function {name!r}. {did_you_mean(name, _FUNCTIONS)}")
            if not (fewest := _FUNCTIONS[name][0]) <= len(parts) <= _FUNCTIONS[name][1]:
                raise SettingError(f"{name} is given {len(parts)} values, and takes {fewest}.")
        case _:
            raise SettingError(
                "use only numbers, columns, + - * / ^, comparisons, and, or, not, and functions such as sqrt. "
                "Text can only be compared with a column, by == or !=."
            )
    return [name for part in parts for name in _columns_in(part, depth + 1)]


def _text_comparison(node: ast.Compare) -> tuple[str, str] | None:
    """The column and the text of a comparison such as fuel == "H2"."""
    if isinstance(node.ops[0], ast.Eq | ast.NotEq):
        match [node.left, *node.comparators]:
            case [ast.Name(id=name), ast.Constant(value=str(text))] | [
                ast.Constant(value=str(text)),
                ast.Name(id=name),
            ]:
                return name, text
    return None


@dataclass(frozen=True)
class _Walk:
    table: pd.DataFrame
    units: Mapping[str, str]

    def value(self, node: ast.expr) -> _Value:
        match node:
            case ast.Name(id="pi"):
                return _Value(np.float64(np.pi))
            case ast.Name(id=name):
                return _Value(numbers(self.table, name, "data"), self.units.get(name, ""))
            case ast.Constant(value=int() | float() as number):
                return _Value(np.float64(number))
            case ast.BinOp(left=left, op=op, right=right):
                return _combine(type(op), self.value(left), self.value(right))
            case ast.UnaryOp(op=op, operand=operand):
                values = self.value(operand).values
                return _Value(
                    1 - _truth(values) if isinstance(op, ast.Not) else -values if isinstance(op, ast.USub) else values
                )
            case ast.BoolOp(op=op, values=parts):
                return _Value(_join([self.value(part).values for part in parts], all_of=isinstance(op, ast.And)))
            case ast.Compare():
                return _Value(self._compare(node))
            case ast.Call(func=ast.Name(id=name), args=parts):
                return _call(name, [self.value(part) for part in parts])
        raise AssertionError("`parse` lets nothing else through")

    def _compare(self, node: ast.Compare) -> Any:
        if pair := _text_comparison(node):
            cells = labels(self.table[pair[0]])
            return np.where(cells.isna(), np.nan, (cells == pair[1]) == isinstance(node.ops[0], ast.Eq))
        sides = [self.value(part) for part in (node.left, *node.comparators)]
        answers = []
        for op, left, right in zip(node.ops, sides, sides[1:], strict=False):
            gap = left.values - (_in_unit_of(left, right) or right).values
            same = np.isfinite(gap) & (np.abs(gap) <= 1e-12 * np.abs(left.values))  # so that 0.1 + 0.2 <= 0.3
            answers.append(np.where(np.isnan(gap), np.nan, _COMPARISONS[type(op)](gap, same)))
        return _join(answers, all_of=True)


def _truth(values: Any) -> Any:
    return np.abs(np.sign(values))


def _join(parts: list[Any], *, all_of: bool) -> Any:
    """Kleene's logic: with unknown as one half, "and" is the least and "or" the greatest."""
    joined = reduce(np.minimum if all_of else np.maximum, (np.nan_to_num(_truth(part), nan=0.5) for part in parts))
    return np.where(joined == 0.5, np.nan, joined)


def _call(name: str, parts: list[_Value]) -> _Value:
    first = parts[0]
    if name == "where":
        chosen = np.where(first.values != 0, parts[1].values, (_in_unit_of(parts[1], parts[2]) or parts[2]).values)
        return _Value(np.where(np.isnan(first.values), np.nan, chosen))
    if name in ("min", "max"):
        alike = [(_in_unit_of(first, part) or part).values for part in parts]
        return first._replace(values=reduce(np.minimum if name == "min" else np.maximum, alike))
    return first._replace(values=np.abs(first.values)) if name == "abs" else _Value(getattr(np, name)(first.values))


def _combine(op: type, left: _Value, right: _Value) -> _Value:
    alike = _in_unit_of(left, right) if op in (ast.Add, ast.Sub, ast.Div) else None
    if alike is None:
        return _Value(_ARITHMETIC[op](left.values, right.values))
    if op is ast.Div:
        top, bottom = (side.values + (0 if side.difference else absolute_offset(left.unit)) for side in (left, alike))
        return _Value(top / bottom)
    difference = left.difference == right.difference if op is ast.Sub else left.difference and right.difference
    return _Value(_ARITHMETIC[op](left.values, alike.values), left.unit, difference)


def _in_unit_of(left: _Value, right: _Value) -> _Value | None:
    """`right` in the unit of `left`, or None if they do not measure the same kind of thing."""
    if not left.unit or not right.unit:
        return None
    if left.unit == right.unit:
        return right
    try:
        converted = (convert_difference if right.difference else convert)(right.values, right.unit, left.unit)
    except UnitError:
        return None
    return _Value(converted, left.unit, right.difference)
