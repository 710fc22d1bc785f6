"""Write the text of a new study.toml, with comments that show what else it can say."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

_OPENING = """\
# Check the guesses below, then run `similitude rehearse`, `plan` or `fit`.
# A line that starts with # is a comment. Remove the # from an example to use it.
"""
_RULES = """\
# limits = ["a * b <= 3"]     # conditions on the inputs that every planned run keeps
# cost = "1 + a / 10"         # of one run
"""
_FILES = """\
# The existing processes. A path starts from this folder, and may hold * and ?. Each entry can also have:
#   rename = { "Their header" = "our name" }
#   units = { a = "psig" }          for columns whose header gives none
#   constants = { b = 4000 }        for what the file does not hold
#   process_from = "file"           or "sheet", "zone", "file/sheet" or a column's name
#   header, decimal, sheet, ...     to settle how the file is read"""
_CONFIGURATION = "# What is fixed for each process."
_INPUTS = """\
# What varies from run to run. Each range is what the data covers: change it to what the new rig can do.
# Its numbers are in the input's unit. An input can also have:
#   step = 0.05, or levels = [1, 2, 5]      if only some settings are available
#   slow = true                             if it takes long to change
#   settable = false and expected = 20      if it is measured but cannot be set"""
_OUTPUTS = """\
# What is predicted, in these units. A tolerance is "2 %" of reading, "1 % of full scale" or a value such as "5 kPa",
# with "worst case" after it unless it is RMS. A channel's known standard uncertainty goes in `uncertainty`."""
_CLOSING = """\
# Columns worked out from others, which can then be inputs or outputs:
# [derived]
# ratio = "a / b"

# Rows to leave out, by `rows`, `process` or a condition in `where`:
# [[exclude]]
# rows = ["table.csv:17"]
# reason = "Leak at the flange"
"""


def render(document: Mapping[str, Any], unused: Mapping[str, str]) -> str:
    return "\n".join(_lines(document, unused))


def _lines(document: Mapping[str, Any], unused: Mapping[str, str]) -> Iterator[str]:
    yield _OPENING
    yield _pair("format", document["format"])
    yield _pair("method", document["method"], '"bayesian" or "staged"')
    yield _pair("process", document["process"], "the column that tells the processes apart")
    yield _RULES
    yield _FILES
    for entry in document["files"]:
        yield from _table("[[files]]", entry)
    for name in document.get("processes", ()):
        yield from _table(f"[processes.{_key(name)}]", {}, "# One process, although several files hold it.")
    yield from _new(document["new"], document["configuration"])
    for role, comment in (("configuration", _CONFIGURATION), ("inputs", _INPUTS), ("outputs", _OUTPUTS)):
        if document[role]:
            yield comment
        for name, values in document[role].items():
            examples = ['# tolerance = "2 %"'] if role == "outputs" and "tolerance" not in values else []
            yield from _table(f"[{role}.{_key(name)}]", values, *examples)
    if unused:
        yield f"# Columns that are not used: {_value(list(unused))}\n"
    yield _CLOSING


def _new(new: Mapping[str, Any], configuration: Mapping[str, Any]) -> Iterator[str]:
    yield "# The process to model. Its runs are the sheets under runs/, and any rows that the tables have of this name."
    yield from _table("[new]", {key: value for key, value in new.items() if key not in ("configuration", "files")})
    if configuration:
        unknown = [f"# {_key(name)} =" for name in configuration if name not in new["configuration"]]
        yield from _table("[new.configuration]", new["configuration"], *unknown)
    for entry in new["files"]:
        yield from _table("[[new.files]]", entry)


def _table(heading: str, values: Mapping[str, Any], *comments: str) -> list[str]:
    return [heading, *(_pair(key, value) for key, value in values.items()), *comments, ""]


def _pair(key: str, value: Any, comment: str = "") -> str:
    line = f"{_key(key)} = {_value(value)}"
    return f"{line:28}  # {comment}" if comment else line


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)


def _value(value: Any) -> str:
    """JSON's strings, numbers and booleans are TOML's too, but for the one control character that JSON allows."""
    if isinstance(value, Mapping):
        return "{ " + ", ".join(_pair(key, item) for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
