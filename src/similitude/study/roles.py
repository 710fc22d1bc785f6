"""Guess what each column of a table is for, from its values, its place and the commonest words in headers."""

import re
from typing import Any

import numpy as np
import pandas as pd

from similitude.arrays import Array
from similitude.relatives import MOST_PROCESSES
from similitude.tables import name_key

MOST_LEVELS = 12  # of a category
MOST_SAMPLED = 4000  # rows that the test of dependence looks at
DETERMINED = 0.6  # the share of a column's variance that the columns before it must explain, if it is an output

_PROCESS_WORDS = {"process", "article", "rig", "specimen", "serial", "variant", "build", "design", "model", "name"}
_RECORD_WORDS = {"run", "test", "point", "index", "id", "no", "nr", "number", "row", "case", "sample", "unnamed"}
_REMARK_WORDS = {"date", "timestamp", "operator", "note", "notes", "comment", "comments", "remarks", "status", "source"}
_REMARK_WORDS |= {"by", "tested", "engineer", "technician", "initials"}
_DATE_WORDS = {"date", "day", "datum", "fecha", "datetime", "timestamp", "stamp", "epoch"}
_SPREAD_WORDS = {"sd", "std", "stdev", "sigma", "u", "unc", "uncertainty", "err", "error"}
_SHEET_COLUMNS = {"rank", "purpose", "run_cost", "model_hash"}
_SHEET_ENDINGS = {"achieved", "expected", "predicted", "lower", "upper"}

_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DATE_OR_TIME = (
    r"(?:[a-z]+,? )?"  # the day of the week
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?|[012]?\d:[0-5]\d"
    rf"|\d\d?(?:st|nd|rd|th|\.)?[- ]?{_MONTH}|{_MONTH}[- ]\d\d?(?:st|nd|rd|th)?)(?:[-+,.:\dTZ ]|[ap]m|utc)*"
)


def process_column(table: pd.DataFrame, part: "pd.Series[int]") -> str | None:
    """The column that tells the processes apart. None if it is better to take each of the tables `part` as one."""
    ranked = []
    for place, name in enumerate(table.columns):
        cells, words = table[name], _words(name)
        count, named = cells.nunique(), bool(words & _PROCESS_WORDS) and words <= _PROCESS_WORDS | _RECORD_WORDS
        in_all = cells.notna().groupby(part).any().all()
        remark = words & _REMARK_WORDS or name in _SHEET_COLUMNS or (not named and _is_dates(cells))
        if in_all and count <= min(MOST_PROCESSES, len(table) / 2) and not remark:
            by_groups = cells.groupby(part).nunique()
            several = part.nunique() > 1
            apart = by_groups.sum() == count if several else count > 1  # no value stands in two tables
            if named or (is_text(cells) and apart):
                changes = int((cells != cells.shift()).sum())  # a process's rows tend to stand together
                ranked.append((not named, changes > count, place, name))
    return min(ranked)[-1] if ranked else None


def unused_columns(table: pd.DataFrame) -> dict[str, str]:
    """The columns that are unlikely to belong in a model, and why."""
    keys, reasons = {name_key(name) for name in table.columns}, {}
    for name in table.columns:
        cells, words = table[name].dropna(), _words(name)
        whole = not is_text(cells) and (cells % 1 == 0).all()
        rest = "".join(word for word in re.findall(r"[^\W_]+", name.casefold()) if word not in _SPREAD_WORDS)
        stem, _, ending = name.rpartition("_")
        if cells.nunique() < 2:
            reasons[name] = "constant" if len(cells) else "empty"
        elif _is_dates(cells):
            reasons[name] = "dates or times"
        elif (words and words <= _REMARK_WORDS | _RECORD_WORDS and words & _REMARK_WORDS) or (
            is_text(cells) and cells.nunique() > MOST_LEVELS
        ):
            reasons[name] = "remarks"
        elif words <= _RECORD_WORDS and (whole or is_text(cells)):
            reasons[name] = "numbers the rows"
        elif name in _SHEET_COLUMNS or ("rank" in keys and ending in _SHEET_ENDINGS and name_key(stem) in keys):
            reasons[name] = "a run sheet's own"
        elif words & _SPREAD_WORDS and rest in keys - {name_key(name)}:
            reasons[name] = "an uncertainty"
    return reasons


def configuration_columns(table: pd.DataFrame, process: "pd.Series[str]") -> list[str]:
    """Those that have one value for each process."""
    fixed = table.groupby(process).nunique().max() <= 1
    return [name for name in table.columns if fixed[name]] if len(table) > process.nunique() > 1 else []


def input_columns(table: pd.DataFrame, process: "pd.Series[str]") -> list[str]:
    """Tables list what was set before what was measured, so the outputs start at the first column that the earlier
    ones determine. A column whose values repeat was set, and a table that ends with such columns is read backwards.
    """
    categories = [name for name in table.columns if is_text(table[name])]
    names = [name for name in table.columns if name not in categories]
    if len(names) < 2:
        return categories
    groups = table.groupby([process, *categories], dropna=False).ngroup()
    repeats = {name: table[name].nunique() <= table[name].count() / 4 for name in names}
    stepped = {name: table[name].groupby(groups).nunique().sum() <= table[name].count() / 3 for name in names}
    if repeats[names[-1]] and table[names[0]].nunique() > 0.8 * table[names[0]].count():
        settings = [name for name in names if repeats[name]]
        if _explained(table[settings], table[names[0]], groups) > 0.9:
            names.reverse()
    first = len(names) - 1
    for place in range(1, len(names) - 1):
        name = names[place]
        if not (repeats[name] and stepped[name]) and _explained(table[names[:place]], table[name], groups) > DETERMINED:
            first = place
            break
    return [name for name in table.columns if name in (*categories, *names[:first])]


def heads_sweeps(cells: "pd.Series[Any]") -> bool:
    """Whether a setting seems typed only where it changes: from the first row on, most new values have a gap below."""
    filled, new = cells.notna(), cells.notna() & (cells != cells.shift())
    return bool(filled.iloc[0] and 2 * (new & ~filled.shift(-1, fill_value=True)).sum() > new.sum())


def is_text(cells: "pd.Series[Any]") -> bool:
    return cells.dtype.kind not in "fiu"


def _is_dates(cells: "pd.Series[Any]") -> bool:
    if not is_text(cells):  # a spreadsheet's count of days, or 20240301, or seconds since 1970
        return bool(_words(str(cells.name)) & _DATE_WORDS and cells.min() > 30_000)
    texts = cells.dropna().drop_duplicates().head(MOST_SAMPLED).astype(str)
    return 2 * int(texts.str.fullmatch(_DATE_OR_TIME, case=False).sum()) > len(texts)


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def _explained(causes: pd.DataFrame, effect: "pd.Series[float]", groups: "pd.Series[int]") -> float:
    """The adjusted R² of a polynomial in ranks, fitted within each group."""
    table = pd.concat([causes, effect], axis=1)
    if len(table) > MOST_SAMPLED:
        table = table.sample(MOST_SAMPLED, random_state=0)
    left = freedom = total = count = 0.0
    for _, group in table.groupby(groups.loc[table.index]):
        group = group[group.iloc[:, -1].notna()]
        ranks = group.rank(pct=True).fillna(0.5).to_numpy() - 0.5
        if len(ranks) >= ranks.shape[1] + 1:
            terms, y = _terms(ranks[:, :-1]), ranks[:, -1]
            weights, _, rank, _ = np.linalg.lstsq(terms, y)
            left, freedom = left + float(((y - terms @ weights) ** 2).sum()), freedom + len(y) - int(rank)
            total, count = total + float(y.var()) * len(y), count + len(y) - 1
    return 1 - (left / freedom) / (total / count) if freedom and total else 0.0


def _terms(x: Array) -> Array:
    """As many of the constant, linear, square, cubic and cross terms as a third of the rows allow."""
    first, second = np.triu_indices(min(x.shape[1], 12), 1)
    terms: Array = np.column_stack([np.ones(len(x)), x, x**2, x**3, x[:, first] * x[:, second]])
    return terms[:, : max(x.shape[1] + 1, len(x) // 3)]
