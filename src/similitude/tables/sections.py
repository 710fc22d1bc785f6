"""Find the titles, such as `Rig A` and `Rig B`, that divide a table's runs into sections."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from similitude.errors import DataError
from similitude.tables import spellings
from similitude.tables.grid import Grid, Strings, matches
from similitude.tables.headers import name_key
from similitude.tables.layout import Layout, Row
from similitude.tables.options import ReadOptions
from similitude.tables.sheet import Lines, Sheet

# "Rig A", "Engine no. 2" or "Rig B (long nozzle)", but not "Engine off" or "Rig A was cleaned".
_NAMED = re.compile(
    rf"(?P<article>(?P<kind>{spellings.ARTICLE})(?:[ :=#_-]+(?:no\.? ?)?|(?=\d))(?:[a-z]|[ivx]+|[\w.-]*\d\w*))"
    r"(?: ?[(,:;][^/]*| [-–—] [^/]*)?",
    re.IGNORECASE,
)
_LABELLED = re.compile(r"^([^\W\d]+) ?[:=] ?")  # as in "rig = A"
_NO_TITLE = rf"{spellings.NUMBER}|{spellings.NO_NUMBER}|{spellings.RULE}|{spellings.DITTO}|\d+[a-z*]"
_PREAMBLE = 50  # rows above the names that may hold the first title


@dataclass(frozen=True)
class Outline:
    grid: Grid
    layout: Layout
    options: ReadOptions
    rows: Lines  # under the header, and not empty
    repeats: Lines  # those that repeat the names

    @cached_property
    def titles(self) -> list[Row]:
        """The rows of words and the comments that have numbers somewhere below them, and are no runs left empty."""
        grid, rows, data = self.grid, self.rows, self.layout.data
        if not (len(rows) and data and (width := max(len(row.filled) for row in data)) > 1):
            return []
        leading, filled = grid.leading(rows), grid.filled[rows]
        odd = filled != np.median(filled) if grid.spaced else filled == 1
        odd |= matches(leading, spellings.COMMENT)
        odd |= (filled < width) & (self._numbered or matches(leading, f"(?:{spellings.ARTICLE}).*"))
        odd[odd] = ~matches(leading.filter(odd), "|".join([_NO_TITLE, *map(re.escape, self.options.missing)]))
        found = {row.index: row for row in self._over_repeats}
        if odd.any() and not odd.all():
            labels = grid.column(self._left, rows[~odd]).unique()
            odd[odd] = ~np.isin(_shapes(leading.filter(odd)), _shapes(labels))
            words = [row for k in rows[odd & (rows < rows[~odd][-1])] if self._is_title(row := Row.of(grid, k))]
            are_labels = self._are_labels([row for row in words if not row.comment], labels)
            found |= {row.index: row for row in words if row.comment or not are_labels}
        return [found[index] for index in sorted(found)]

    def sections(self, runs: Lines) -> tuple[str, ...]:
        """The title over each run, or nothing if they are one table. Raises if the titles may be either."""
        titles = [row for row in self.titles if len(runs) and row.index < runs[-1] and _text(row)]
        if not titles or self.options.sections is False:
            return ()
        if not self.options.sections and self._has_articles(runs):
            return ()
        preamble = {row.texts for row in self._above}
        titles = [row for row in titles if _is_article(row) or row.texts not in preamble]
        echoes = {row.index for row in self._over_repeats}
        if any(row.index > runs[0] and _is_article(row) for row in titles):
            chosen = [row for row in titles if _is_article(row) or not (row.comment or row.index in echoes)]
        elif self.options.sections or any(row.index < runs[0] for row in titles):
            chosen = titles
        else:
            openings = {_text(row).split()[0] for row in self._above if _text(row)}
            chosen = [row for row in titles if not row.comment or row.index in echoes or _opens(row, openings)]
        if not any(row.index > runs[0] for row in chosen):
            return ()
        first = [] if chosen[0].index < runs[0] else self._first_title(chosen[0])
        names = _headings([*first, *chosen], runs)
        if len(set(names)) == 1:
            return ()
        if self.options.sections or _name_articles(names):
            return names
        title = next(row for row in chosen if row.index > runs[0])
        raise DataError(
            f"{self.grid.place(title.index)}: {title} may head another table. Set sections = true if each title heads "
            "a process of its own, or sections = false if the titles are remarks. If they give a setting, put it in a "
            f"column. To read only the rows above, set last_row = {self.grid.lines[title.index] - 1}."
        )

    @cached_property
    def _above(self) -> list[Row]:
        end = self.layout.names.index if self.layout.names else self.layout.start
        rows = (Row.of(self.grid, row) for row in np.flatnonzero(self.grid.filled[:end])[-_PREAMBLE:])
        return [row for row in rows if not row.is_rule]

    @cached_property
    def _over_repeats(self) -> list[Row]:
        """What stands over the names where they come again: titles, and details as over the first table."""
        details = {(row.texts[0], len(row.filled)) for row in self._above if min(row.filled) not in row.numbers}
        found = []
        for end in np.searchsorted(self.rows, self.repeats):
            for row in (Row.of(self.grid, index) for index in self.rows[:end][::-1][: len(self._above) + 1]):
                if not row.is_rule:
                    lone = row.comment or (len(row.filled) == 1 and not row.numbers)
                    if not (lone or (row.texts[0], len(row.filled)) in details) or _is_struck(row):
                        break
                    found.append(row)
        return found

    @cached_property
    def _left(self) -> int:
        """The table's first column."""
        return min(min(row.filled) for row in (*self.layout.data, self.layout.names) if row and row.filled)

    @cached_property
    def _numbered(self) -> bool:
        return 2 * sum(self._left in row.numbers for row in self.layout.data) > len(self.layout.data)

    def _is_title(self, row: Row) -> bool:
        if row.comment:
            header = {name_key("".join(each.cells)) for each in (self.layout.names, self.layout.units) if each}
            return not _is_struck(row) and name_key("".join(row.cells)) not in header
        if _is_article(row) or self.grid.spaced:
            return _is_article(row) or not row.numbers
        if row.numbers:
            return self._numbered and _NAMED.fullmatch(row.texts[0]) is not None
        measured = frozenset().union(*(run.numbers for run in self.layout.data))
        return min(row.filled) <= self._left and not row.filled & (measured - {self._left})

    def _are_labels(self, words: Sequence[Row], labels: Strings) -> bool:
        """Whether the words belong to the first column: it has a name and holds nothing else, or it names articles."""
        if matches(labels, "").all():
            names = self.layout.names
            return bool(names and self._left in names.filled) and all(min(row.filled) == self._left for row in words)
        return any(map(_NAMED.fullmatch, labels.to_pylist()))

    def _has_articles(self, runs: Lines) -> bool:
        """Whether a column already names each run's article."""
        names = self.layout.names.cells if self.layout.names else ()
        places = (k for k, name in enumerate(names) if spellings.names_articles(name, spellings.RIG))
        columns = (self.grid.column(k, runs).unique() for k in places)
        return any(len(column) > 1 and not matches(column, "").any() for column in columns)

    def _first_title(self, second: Row) -> list[Row]:
        """Of the rows above the names, the last that is like the second title; or else the last that is a title."""
        alike = [row for row in self._above if _is_article(row)] if _is_article(second) else []
        alike = alike or [row for row in self._above if _opens(row, _text(second).split()[:1])]
        return (alike or [row for row in self._above if not row.numbers and _text(row)])[-1:]


def split(sheets: Sequence[Sheet]) -> list[Sheet]:
    """Each section as a table of its own, named by its title, and by its sheet too if another has that name."""
    taken = [name for sheet in sheets for name in set(sheet.sections) or [sheet.name]]
    tables = []
    for sheet in sheets:
        if not sheet.sections:
            tables.append(sheet)
        titles = np.array(sheet.sections, dtype=object)
        for k, title in enumerate(dict.fromkeys(sheet.sections)):
            own = titles == title
            name = f"{sheet.name}/{title}" if taken.count(title) > 1 else title
            frame, lines = sheet.frame[own].reset_index(drop=True), sheet.lines[own]
            table = replace(sheet, frame=frame, lines=lines, name=name, kind="section", sections=())
            tables.append(replace(table, notes=(), warnings=()) if k else table)
    return tables


def _headings(titles: Sequence[Row], runs: Lines) -> tuple[str, ...]:
    """Titles in successive rows are one heading, whose first parts hold until a heading of as many replaces them."""
    groups: dict[int, list[Row]] = {}
    for row in titles:
        groups.setdefault(int(np.searchsorted(runs, row.index)), []).append(row)
    names = np.full(len(runs), "untitled", dtype=object)
    parts: list[str] = []
    for start, rows in groups.items():
        rows = rows[-1:] if all(map(_is_article, rows)) else rows  # those before it have no runs
        parts = [*([] if _is_article(rows[0]) else parts[: -len(rows)]), *map(_text, rows)]
        names[start:] = "/".join(parts)
    return tuple(names)


def _text(row: Row) -> str:
    """Without the rules and brackets that adorn it."""
    cells = [" ".join(_LABELLED.sub(r"\1 ", cell).strip("-=*_~#[]<>: ").split()) for cell in row.texts]
    return (", " if _NAMED.fullmatch("".join(cells[:1])) else " ").join(filter(None, cells))


def _is_article(row: Row) -> bool:
    """Whether a title names one. `Rig A, 0.5` is a run, but `Rig, 2` is a title."""
    numbered = len(row.texts) == 2 and row.texts[1].isdigit() and not _NAMED.fullmatch(row.texts[0])
    return _NAMED.fullmatch(_text(row)) is not None and (numbered or not row.numbers)


def _name_articles(names: Collection[str]) -> bool:
    """Whether each name is that of another article, all of one kind."""
    named = [match for name in set(names) if (match := _NAMED.fullmatch(name))]
    kinds, articles = ({name_key(match[part]) for match in named} for part in ("kind", "article"))
    return len(kinds) == 1 and len(articles) == len(set(names))


def _is_struck(row: Row) -> bool:
    return row.is_struck and not _is_article(row)


def _opens(row: Row, words: Collection[str]) -> bool:
    return any(word in words for word in _text(row).split()[:1])


def _shapes(cells: Strings) -> list[str]:
    """What the labels R1 and R12 share."""
    return list(pc.replace_substring_regex(cells, r"\d+", "0").to_pylist())
