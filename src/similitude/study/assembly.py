"""From study.toml and the files that it names to tables in the study's terms."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from similitude.errors import DataError, SettingError, did_you_mean
from similitude.study import rows, sheets
from similitude.study.parts import Part, listed, read_parts
from similitude.study.settings import FILE_NAME, FileSettings, Settings
from similitude.study.vocabulary import FAULT, Column, Vocabulary, combine, declared, in_unit, settle, translate
from similitude.tables import name_key
from similitude.units import STANDARD_ATMOSPHERE

_MEND_TABLE = "Correct the cell, list its text under the setting `missing`, or leave the row out under [[exclude]]."
_MEND_SHEET = (
    "Correct the cell; leave a result empty if its sensor was dead; or write 'failed' or 'excluded' under 'status'."
)


def assemble(folder: Path, settings: Settings) -> dict[str, Any]:
    """The fields of a `Study`."""
    notes: list[str] = []
    shared = declared(settings)
    columns = shared | sheets.sheet_columns(settings, shared)
    old = [p for entry in settings.files for p in read_parts(folder, entry, shared, settings.process, notes)]
    new = _new_parts(folder, settings, columns, notes)
    results = sheets.read_results(folder, columns)
    columns = settle(columns, settings, [*old, *new, *results], notes)
    _check_columns(old, new, settings, columns, notes)
    existing = combine((translate(part, columns) for part in old), columns)
    runs = combine((translate(part, columns) for part in [*new, *results]), columns)
    sorter = _Sorter(folder, settings, columns, notes)
    tables = sorter.sort(existing, rows.merge_copies(runs, settings, notes))
    tables["existing"] = tables["existing"][list(shared)]
    paths = dict.fromkeys([FILE_NAME, *(part.path for part in [*old, *new, *results])])
    return tables | {
        "configuration": sorter.configuration,
        "units": units_of(columns),
        "files": {path: _sha256(folder / path) for path in paths if (folder / path).is_file()},
        "notes": tuple(dict.fromkeys(notes)),
    }


def units_of(columns: Vocabulary) -> dict[str, str]:
    return {name: column.unit for name, column in columns.items() if column.unit}


def derive(table: pd.DataFrame, settings: Settings, units: Mapping[str, str]) -> pd.DataFrame:
    """Fill in each derived column whose sources the table has. A value that is already there stands."""
    for name, formula in settings.derived.items():
        if set(formula.names) <= set(table.columns):
            unit, difference = formula.unit(units)
            target = Column(units.get(name, ""), difference=difference)
            place = f"{FILE_NAME}, derived.{name}"
            values = in_unit(formula.evaluate(table, units), unit, target, place, STANDARD_ATMOSPHERE)
            given = table[name] if name in table.columns else pd.Series(np.nan, index=table.index)
            table = table.assign(**{name: np.where(given.isna(), values, given)})
    return table


@dataclass
class _Sorter:
    folder: Path
    settings: Settings
    columns: Vocabulary
    notes: list[str]
    configuration: dict[str, float | str] = field(default_factory=dict)

    def sort(self, old: pd.DataFrame, new: pd.DataFrame) -> dict[str, pd.DataFrame]:
        settings, units, process = self.settings, units_of(self.columns), self.settings.process
        self._check_names(old, new)
        new = rows.use_achieved(new, settings).assign(**{process: settings.new.name})
        table = self._with_process_values(combine([old, new], self.columns))
        from_old = pd.Series(np.arange(len(table)) < len(old), index=table.index)
        is_new = table[process] == settings.new.name
        table = self._derived(self._with_configuration(table, is_new))
        if is_new.any():  # a derived input may need one that was not measured
            table.loc[is_new] = derive(rows.use_expected(table[is_new], settings, self.notes), settings, units)
        reasons = rows.exclusions(table, settings, units, self.notes)
        rows.refuse_faults(table[from_old & reasons.isna()], _MEND_TABLE)
        reasons = reasons.combine_first(self._said(rows.gaps(table[from_old & reasons.isna()], settings))).reindex(
            table.index
        )
        existing = table[~is_new & reasons.isna()]
        rows.refuse_empty(existing, [process], "Name the process in every row.")
        if not len(existing):
            raise DataError(
                f"No rows of existing processes are left. Check [[files]], [new] and [[exclude]] in {FILE_NAME}."
            )
        mine = self._hold_back(table[is_new & reasons.isna()], from_old)
        tables = self._sort_new(rows.states(mine, settings, partial(sheets.is_released, self.folder)), existing)
        tables["excluded"] = pd.concat([table.assign(reason=reasons)[reasons.notna()], tables["excluded"]])
        if count := len(tables["excluded"]):
            self.notes.append(f"{count:,} of {len(table):,} rows are excluded: {listed(tables['excluded'].index, 3)}.")
        spent = [FAULT, *(f"{name}_achieved" for name in settings.inputs)]
        return {key: value.drop(columns=spent) for key, value in (tables | {"existing": existing}).items()}

    def _sort_new(self, table: pd.DataFrame, existing: pd.DataFrame) -> dict[str, pd.DataFrame]:
        inputs, status = list(self.settings.inputs), table["status"]
        done = table[list(self.settings.outputs)].notna().any(axis=1)
        failed, live = status == "failed", status == ""
        blank = live & ~done & table[inputs].isna().any(axis=1)
        rows.refuse_faults(table[live | (failed & table[inputs].isna().any(axis=1))], _MEND_SHEET)
        rows.refuse_empty(table[(live & done) | failed], inputs, "Fill it in, or write 'excluded' under 'status'.")
        rows.refuse_strange_labels(table[live | failed], existing, self.settings, self.columns)
        reasons = table["note"].where(~blank, "neither its settings nor a result")
        return {
            "runs": table[live & done & (table["purpose"] == "fit")],
            "verification": table[live & done & (table["purpose"] == "verify")],
            "pending": table[live & ~done & ~blank],
            "failed": table[failed],
            "excluded": table.assign(reason=reasons)[(status == "excluded") | blank],
        }

    def _check_names(self, old: pd.DataFrame, new: pd.DataFrame) -> None:
        settings, name = self.settings, self.settings.new.name
        known = list(old[settings.process].dropna().unique())
        mistyped = settings.new.learn_from is not None or name_key(name) in map(name_key, known)
        if name not in known and mistyped:
            raise SettingError(
                f"{FILE_NAME}, new.name: the tables have no process {name!r}. {did_you_mean(name, known)}"
            )
        if unknown := [key for key in settings.processes if key not in (*known, name)]:
            raise SettingError(f"{FILE_NAME}, processes: there is no {unknown[0]!r}. {did_you_mean(unknown[0], known)}")
        if len(others := new[settings.process][new[settings.process].isin(set(known) - {name})]):
            raise DataError(
                f"{others.index[0]} is a run of {others.iloc[0]!r}, but stands among those of the new process {name!r}. "
                f"Name its file under [[files]] in {FILE_NAME}, or correct the name."
            )

    def _with_process_values(self, table: pd.DataFrame) -> pd.DataFrame:
        for process, values in self.settings.processes.items():
            for name, value in self._checked(values, f"processes.{process}").items():
                table.loc[(table[self.settings.process] == process) & table[name].isna(), name] = value
        return table

    def _with_configuration(self, table: pd.DataFrame, is_new: "pd.Series[bool]") -> pd.DataFrame:
        """The new process's configuration is what study.toml says, or else what its rows say."""
        settings, units = self.settings, units_of(self.columns)
        stated = self._checked(settings.processes.get(settings.new.name, {}) | settings.new.configuration, "new")
        found = derive(table[is_new].assign(**stated), settings, units)
        given = derive(pd.DataFrame([stated]), settings, units).iloc[0]
        for name in settings.configuration:
            cells = [given[name]] if pd.notna(given.get(name)) else sorted(found[name].dropna().tolist())
            if cells:
                value = cells[len(cells) // 2]
                self.configuration[name] = table.loc[is_new, name] = value if isinstance(value, str) else float(value)
            else:
                self.notes.append(f"The new process's {name!r} is unknown. Give it under [new.configuration].")
        return table

    def _derived(self, table: pd.DataFrame) -> pd.DataFrame:
        table = derive(table, self.settings, units_of(self.columns))
        for name, formula in self.settings.derived.items():
            if len(lost := table.index[table[name].isna() & table[list(formula.names)].notna().all(axis=1)]):
                self.notes.append(f"{name} = {formula} has no finite value in {listed(lost)}.")
        return table

    def _hold_back(self, table: pd.DataFrame, from_old: "pd.Series[bool]") -> pd.DataFrame:
        if (count := self.settings.new.learn_from) is None:
            return table
        held = table[from_old.reindex(table.index)]
        aside = held.index[~rows.spread_evenly(held, list(self.settings.inputs), count)]
        return table.assign(purpose=table["purpose"].where(~table.index.isin(aside), "verify"))

    def _said(self, reasons: "pd.Series[Any]") -> "pd.Series[Any]":
        for reason, chosen in reasons.groupby(reasons).groups.items():
            self.notes.append(f"Left out, with {reason}: {listed(chosen)}.")
        return reasons

    def _checked(self, values: Mapping[str, float | str], key: str) -> dict[str, float | str]:
        if unknown := [name for name in values if name not in self.columns]:
            raise SettingError(
                f"{FILE_NAME}, {key}: there is no column {unknown[0]!r}. {did_you_mean(unknown[0], declared(self.settings))}"
            )
        part = Part(FILE_NAME, FILE_NAME, pd.DataFrame([values]), {}, (), STANDARD_ATMOSPHERE)
        row = translate(part, self.columns).iloc[0]
        if pd.notna(row[FAULT]):
            raise SettingError(f"{FILE_NAME}, {key}: {row[FAULT]}. Give a number in the column's unit.")
        return {name: row[name] for name in values}


def _new_parts(folder: Path, settings: Settings, columns: Vocabulary, notes: list[str]) -> list[Part]:
    """A sheet that is named under [[new.files]] is read as it says there."""
    parts = [p for entry in settings.new.files for p in read_parts(folder, entry, columns, settings.process, notes)]
    named = {(folder / part.path).resolve() for part in parts}
    for path in sheets.sheet_paths(folder, notes):
        if (folder / path).resolve() not in named:
            for part in read_parts(folder, FileSettings(path=path), columns, settings.process, notes):
                parts.append(part)
                if part.unused:
                    notes.append(f"{part.place} has columns that are not used: {listed(map(repr, part.unused))}.")
    return parts


def _check_columns(
    old: Sequence[Part], new: Sequence[Part], settings: Settings, columns: Vocabulary, notes: list[str]
) -> None:
    """A table may lack a column, but not silently, and some table must have it."""
    supplied = {name for values in settings.processes.values() for name in values}
    for part in old:
        if settings.process not in part.frame.columns:
            raise DataError(
                f"{part.place} has no column {settings.process!r} to name its process.{_hint(settings.process, part)} "
                f'Otherwise set `process_from` to "file", "sheet" or "zone" in {FILE_NAME}.'
            )
    anywhere = supplied.union(settings.derived, *(part.frame.columns for part in old))
    later = {output.uncertainty for output in settings.outputs.values()}  # the sheets may be still to come
    later |= {name for part in new for name in part.frame.columns} - {*settings.inputs, *settings.outputs}
    later |= {
        source
        for name in settings.derived
        if any(name in p.frame.columns for p in old)
        for source in settings.derived[name].names
    }
    if missing := [name for name in declared(settings) if name not in anywhere and name not in later]:
        headers = dict.fromkeys(header for part in old for header in (*part.unused, *part.frame.columns))
        raise SettingError(
            f"{FILE_NAME} names the column {missing[0]!r}, which no existing table has. {did_you_mean(missing[0], headers)}"
        )
    lacking: dict[str, list[Part]] = {}
    for part in [*old, *new]:
        has = _available(part, settings, supplied if part in old else {*supplied, *settings.configuration})
        for name in (*settings.inputs, *settings.outputs, *settings.configuration):
            if name not in has:
                lacking.setdefault(name, []).append(part)
        needed = [name for name, given in settings.inputs.items() if given.settable and name not in has]
        if not needed and part.unused and not has & set(settings.outputs):
            needed = list(settings.outputs)
        if needed and part in new:
            raise DataError(f"{part.place} has no column {needed[0]!r}.{_hint(needed[0], part) or ' Add it.'}")
    for name, parts in lacking.items():
        notes.append(f"There is no column {name!r} in {listed(part.place for part in parts)}.{_hint(name, parts[0])}")


def _available(part: Part, settings: Settings, supplied: set[str]) -> set[str]:
    has = {*part.frame.columns, *supplied}
    has |= {name for name in settings.inputs if {f"{name}_achieved", f"{name}_commanded"} & has}
    for name, formula in settings.derived.items():
        has |= {name} if set(formula.names) <= has else set()
    return has


def _hint(name: str, part: Part) -> str:
    close = get_close_matches(name.casefold(), [header.casefold() for header in part.unused], n=1)
    return f" {did_you_mean(name, part.unused)} Then correct the header, or match it with `rename`." if close else ""


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
