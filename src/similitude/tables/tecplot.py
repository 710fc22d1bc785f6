"""Read Tecplot ASCII data: a list of variables, then zones of numbers."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from math import prod

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from similitude.arrays import Array
from similitude.errors import DataError
from similitude.tables.grid import SPACES, Strings, mask, matches, shown, span
from similitude.tables.limits import check_size
from similitude.tables.numerals import Numerals
from similitude.tables.options import ReadOptions
from similitude.tables.selection import chosen, with_warnings
from similitude.tables.sheet import Lines, Sheet
from similitude.tables.spellings import unescape
from similitude.tables.typed import typed_sheet

_SIGNATURE = r"""\s*(?:title\s*=.*)?(?:variables\s*=\s*(?:["'a-z].*)?|zone[\s,]+[a-z]+\s*=.*)"""
_NUMBERS = r"(?:[-+.\d]|nan\b|inf(?:inity)?\b).*"
_KEYWORD = r"(?:title|variables|filetype)\s*=|(?:zone|text|geometry|customlabels|datasetauxdata|varauxdata)\b(?!\s*=)"
_QUOTED = r""""((?:\\.|[^"\\])*)"?|'([^']*)\'"""
_RECORD = re.compile(rf"{_QUOTED}|(?P<keyword>^(?:{_KEYWORD})|\bvariables\s*=|\bzone(?=[\s,]+\w+\s*=))", re.IGNORECASE)
_ZONE_LINE = re.compile(r"""[=()"]|^(?:single|double)\b""", re.IGNORECASE)
_NAME = re.compile(rf"{_QUOTED}|([^\s,]+)")
_SETTING = re.compile(rf"\b(auxdata\s+)?(\w+)\s*=\s*(?:{_QUOTED}|(\([^()]*\)|[^\s,]+))", re.IGNORECASE)


@dataclass
class _Record:
    keyword: str
    line: int
    text: list[str] = field(default_factory=list)  # what follows the keyword, line by line
    data: list[Lines] = field(default_factory=list)  # the indices of the lines of numbers after it


def is_tecplot(lines: Strings) -> bool:
    return bool(matches(lines[:1000], _SIGNATURE).any())


def read_tecplot(lines: Strings, source: str, options: ReadOptions) -> list[Sheet]:
    lines = pc.utf8_trim(lines, SPACES)
    names = list(options.names or ())
    zones: dict[str, tuple[_Record, list[str]]] = {}
    seen = Counter[str]()
    for record in _records(lines, source):
        if record.keyword == "variables" and not options.names:
            names = [_unquoted("".join(groups)) for groups in _NAME.findall(" ".join(record.text))]
        if record.keyword == "zone" or (record.data and record.keyword not in ("text", "geometry")):
            title = _settings(record).get("t") or f"zone {len(zones) + 1}"
            while title in zones:
                seen[title] += 1
                title = f"{title} ({seen[title] + 1})"
            zones[title] = record, names
    if not any(record.data for record, _ in zones.values()):
        raise DataError(f"{source} starts as a Tecplot file, but holds no numbers.")
    sheets, cells = [], 0
    for title in chosen(list(zones), options.sheet, source, "zone"):
        sheets.append(replace(_zone(lines, *zones[title], source, options), name=title, kind="zone"))
        cells += sheets[-1].frame.size
        check_size(source, cells=cells)
    struck = np.flatnonzero(matches(lines, r"#\s*[-+.]*\d[-+.\de]*(?:[\s,]+[-+.]*\d[-+.\de]*)+")) + 1
    return with_warnings(sheets, [f"Left out {span('line', struck)}: commented out."] if len(struck) else [])


def _records(lines: Strings, source: str) -> list[_Record]:
    numeric = matches(lines, _NUMBERS)
    data, words = np.flatnonzero(numeric), np.flatnonzero(~numeric & ~matches(lines, "|#.*"))
    runs = np.split(data, np.searchsorted(data, words))
    records = [_Record("", 1, data=[runs[0]] if len(runs[0]) else [])]
    for index, line, run in zip(words.tolist(), lines.take(words).to_pylist(), runs[1:], strict=True):
        starts = [match for match in _RECORD.finditer(line[:100_000]) if match["keyword"]]
        before = line[: starts[0].start()] if starts else line
        if before and (records[-1].data or (records[-1].keyword == "zone" and not _ZONE_LINE.search(before))):
            raise DataError(f"{source}, line {index + 1}: {shown(line)} is neither numbers nor a Tecplot record.")
        records[-1].text.append(before)
        for match, end in zip(starts, [*(later.start() for later in starts[1:]), len(line)], strict=False):
            records.append(_Record(match["keyword"].rstrip("= \t").lower(), index + 1, [line[match.end() : end]]))
        if len(run):
            records[-1].data.append(run)
    return records


def _unquoted(text: str) -> str:
    return " ".join(unescape(text.replace('\\"', '"')).split())


def _settings(record: _Record) -> dict[str, str]:
    found = _SETTING.findall(" ".join(record.text)) if record.keyword == "zone" else []
    return {key.lower(): _unquoted("".join(value)) for auxiliary, key, *value in found if not auxiliary}


def _zone(lines: Strings, record: _Record, names: list[str], source: str, options: ReadOptions) -> Sheet:
    place, settings = f"{source}, line {record.line}", _settings(record)
    if not names:
        raise DataError(f"{place}: no VARIABLES line names the columns of this zone. Add one, or set names = [...].")
    cell_centred = "cell" in settings.get("varlocation", "").lower()
    if cell_centred or {"varsharelist", "passivevarlist", "d", "nv"} & settings.keys():
        raise DataError(
            f"{place}: this zone has shared, passive or cell-centred variables, which cannot be read. "
            "Write it from Tecplot in point format, without sharing."
        )
    nodes = settings.get("n") or settings.get("nodes")
    sizes = [nodes] if nodes else [settings[key] for key in "ijk" if key in settings]
    if not all(re.fullmatch("[0-9]{1,12}", size) for size in sizes):
        raise DataError(f"{place}: the zone's size, {shown(' by '.join(sizes))}, is not in whole numbers.")
    packing = (settings.get("datapacking") or settings.get("f") or "").lower()
    count, width = prod(map(int, sizes)), len(names)
    cells, numbers = _values(lines, np.concatenate([np.arange(0), *record.data]), source)
    if nodes:  # the elements' corners follow the nodes
        cells, numbers = cells[: count * width], numbers[: count * width]
    check_size(source, rows=len(cells) // width, columns=width)
    if (nodes or not (sizes and packing)) and "block" not in packing:
        _check_points(numbers, width, source)
    if len(cells) % width or (sizes and len(cells) != count * width):
        wanted = f"{count:,} points of" if sizes else "whole points of"
        raise DataError(f"{place}: the zone should hold {wanted} {width} variables, but has {len(cells):,} values.")
    order = np.arange(len(cells)).reshape((-1, width), order="F" if "block" in packing else "C")  # (points, variables)
    values = _parsed(cells, order, numbers, names, source, options)
    sheet = typed_sheet(names, list(values[order].T), source, options)
    return replace(sheet, lines=numbers[order[:, 0]], notes=("Read the nodes, not the elements.",) if nodes else ())


def _values(lines: Strings, rows: Lines, source: str) -> tuple[Strings, Lines]:
    """Each value with its line. Commas part values as spaces do, `#` starts a comment, and `3*0.5` is three values."""
    text = lines.take(rows)
    if mask(pc.match_substring(text, "#")).any():
        text = pc.replace_substring_regex(text, r"\s#.*", "")
    split = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(pc.replace_substring(text, ",", " ")))
    cells, numbers = split.flatten(), rows[pc.list_parent_indices(split).to_numpy()] + 1
    if mask(pc.match_substring(text, "*")).any():
        repeated = matches(cells, r"\d{1,9}\*.+")
        counts = np.ones(len(cells), dtype=np.int64)
        counts[repeated] = [int(cell.partition("*")[0]) for cell in cells.filter(repeated).to_pylist()]
        check_size(source, cells=int(counts.sum()))
        cells = pc.if_else(repeated, pc.replace_substring_regex(cells, r"^\d+\*", "", max_replacements=1), cells)
        return cells.take(pa.array(np.repeat(np.arange(len(cells)), counts))), np.repeat(numbers, counts)
    return cells, numbers


def _check_points(numbers: Lines, width: int, source: str) -> None:
    """Without a size and packing, only the lines show that no value is missing: every point must fill them alike."""
    opens = np.diff(numbers, prepend=0) > 0
    expected = np.resize(opens[:width], len(opens) + 1)
    if len(opens) and (wrong := np.r_[opens, True] != expected).any():
        line = numbers[max(int(wrong.argmax()) - 1, 0)]
        raise DataError(
            f"{source}, line {line}: {np.count_nonzero(numbers == line)} values do not fit {width} variables. "
            "Correct the line, or give the zone its I= and its DATAPACKING=POINT or BLOCK."
        )


def _parsed(cells: Strings, order: Lines, numbers: Lines, names: list[str], source: str, options: ReadOptions) -> Array:
    column = Numerals.of(cells, options.missing)
    if (bad := column.text | column.percent).any():
        first = int(bad.argmax())
        name = names[np.argwhere(order == first)[0, 1]]
        raise DataError(
            f"{source}, line {numbers[first]}, column {name!r}: {shown(cells[first].as_py())} is not a number."
        )
    return column.values
