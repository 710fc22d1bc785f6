"""Settle whether 1.234 and 1,234 are about one or above a thousand, from the numbers around them."""

from collections.abc import Callable

from similitude.errors import DataError
from similitude.tables.numerals import Numerals
from similitude.tables.sheet import Remarks

_OTHER = {".": ",", ",": "."}


def settle(
    columns: dict[str, Numerals], separator: str, stated: str | None, place: Callable[[int], str], remarks: Remarks
) -> dict[str, Numerals]:
    """The columns with their doubtful cells read as meant. Raises where the file does not tell."""
    if separator != ";" and stated != "," and not any(column.has_commas() for column in columns.values()):
        return columns
    marks = {name: column.decimal_marks() for name, column in columns.items()}
    in_file: set[str] = set().union(*marks.values())
    settled = dict(columns)
    for name, column in columns.items():
        for mark in ".,":
            if marks[name] == {mark} or not (doubtful := column.doubtful(mark)).any():
                continue
            decimal = stated or _implied(mark, marks[name], in_file, separator, list(columns.values()))
            if decimal is None:
                row = int(doubtful.argmax())
                value = column.values[row]
                raise DataError(
                    f"{place(row)}, column {name!r}: {column.cells[row].as_py()!r} could mean {value:g} "
                    f'(set decimal = "{mark}") or {1000 * value:.0f} (set decimal = "{_OTHER[mark]}").'
                )
            if decimal != mark:
                settled[name] = settled[name].with_groups(doubtful)
                remarks.notes.append(f"Read {mark!r} in column {name!r} as setting off thousands.")
            elif not in_file:
                in_file = {mark}
    if "," in in_file:
        remarks.notes.append(
            "Read both commas and points as decimal marks." if "." in in_file else "Read decimal commas."
        )
    return settled


def _implied(mark: str, in_column: set[str], in_file: set[str], separator: str, columns: list[Numerals]) -> str | None:
    if not in_file:
        return mark if mark == ("," if separator == ";" else ".") else None
    if in_file == {mark}:
        return mark
    # A sheet written with points and filled in with commas holds both kinds, so the other mark alone proves nothing.
    quoted_thousands = separator == mark == "," and not in_column
    if mark not in in_file and (quoted_thousands or any(column.has_groups(mark) for column in columns)):
        return _OTHER[mark]
    return None
