"""The settings that settle how a file is read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from similitude.errors import SettingError, did_you_mean


@dataclass(frozen=True)
class ReadOptions:
    """Each is a keyword of `read_table` and a key of study.toml. None means: work it out from the file."""

    sheet: str | Sequence[str] | None = None  # the sheets, zones or MATLAB variables to read
    header: int | None = None  # the line or row that holds the names, from 1; 0 if there is none
    names: Sequence[str] | None = None  # the columns' names, in place of the file's
    units_row: bool | None = None  # whether the row under the names holds units
    last_row: int | None = None  # the last line or row to read
    columns: str | None = None  # the columns to read, by a spreadsheet's letters, such as "E:G"
    separator: str | None = None  # one character; " " for runs of spaces and tabs
    decimal: str | None = None  # "." or ","
    encoding: str | None = None  # such as "cp1251"
    missing: Sequence[str] = ()  # more spellings of an empty cell, such as "-999"
    text: Sequence[str] = ()  # columns to keep as text
    ditto: bool | None = None  # whether a ditto mark, or "same", stands for the cell above
    fill_down: Sequence[str] = ()  # columns in which an empty cell stands for the one above
    sections: bool | None = None  # whether titles among the rows head tables of their own, or are remarks

    def __post_init__(self) -> None:
        for name in ("sheet", "names", "missing", "text", "fill_down"):
            if (given := getattr(self, name)) is not None:
                several = isinstance(given, list | tuple | set)
                object.__setattr__(self, name, tuple(map(str, given if several else [given])))
        for name in ("header", "last_row"):
            row = getattr(self, name)
            self._check(name, row is None or (type(row) is int and row >= 0), "a line number, counted from 1")
        for name in ("units_row", "ditto", "sections"):
            self._check(name, getattr(self, name) in (None, True, False), "true or false")
        self._check("columns", self.columns is None or bool(self.places), 'the first and last letter, such as "E:G"')
        self._check("decimal", self.decimal in (None, ".", ","), '"." or ","')
        single = isinstance(self.separator, str) and len(self.separator) == 1 and self.separator not in '"\r\n'
        self._check("separator", self.separator is None or single, 'one character, such as ";"')
        self._check("encoding", self.encoding is None or isinstance(self.encoding, str), 'a name such as "cp1252"')

    @classmethod
    def of(cls, given: dict[str, Any]) -> "ReadOptions":
        known = [field.name for field in fields(cls)]
        if unknown := [name for name in given if name not in known]:
            raise SettingError(f"{unknown[0]!r} is not a setting for reading tables. {did_you_mean(unknown[0], known)}")
        return cls(**given)

    @property
    def places(self) -> range:
        """Those of `columns`, from 0."""
        if not (ends := re.fullmatch(r"([A-Z]{1,3}):([A-Z]{1,3})", str(self.columns).upper())):
            return range(0)
        first, last = (sum((ord(c) - ord("A") + 1) * 26**k for k, c in enumerate(end[::-1])) for end in ends.groups())
        return range(first - 1, last)

    def _check(self, name: str, valid: bool, wanted: str) -> None:
        if not valid:
            raise SettingError(f"The setting {name} is {getattr(self, name)!r}. Give {wanted}.")


def column_letters(first: int, last: int) -> str:
    """The setting `columns` for these places."""
    return f"{_letters(first)}:{_letters(last)}"


def _letters(place: int) -> str:
    return (_letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)
