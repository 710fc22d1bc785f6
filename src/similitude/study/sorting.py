"""Sort a study's rows: the existing processes', and the new one's runs, pending, failed and excluded rows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from similitude.errors import DataError, SettingError, listed
from similitude.study import copies, rows, sheets
from similitude.study.parts import Part
from similitude.study.settings import FILE_NAME, Settings, refuse_unknown
from similitude.study.vocabulary import FAULT, Vocabulary, combine, declared, derive, label_key, translate, units_of
from similitude.tables import name_key

_MEND_TABLE = "Correct the cell, list its text under the setting `missing`, or leave the row out under [[exclude]]."
_MEND_SHEET = "Correct the cell, empty it if its sensor was dead, or write 'failed' or 'excluded' under 'status'."


@dataclass(frozen=True)
class Sorter:
    folder: Path
    settings: Settings
    columns: Vocabulary
    notes: list[str]

    def sort(self, old: pd.DataFrame, new: pd.DataFrame) -> dict[str, Any]:
        """A study's tables and configuration, from the rows of [[files]] and those of the new process's files."""
        settings, process = self.settings, self.settings.process
        old, new = self._respelled(old, new)
        self._check_names(old, new)
        old = copies.without_copied_tables(old, settings, self.notes)
        extra = old.columns.difference([*declared(settings), FAULT])
        achieved = {name: f"{name}_achieved" for name in settings.inputs if f"{name}_achieved" in extra}
        old = old.assign(**{name: old[name].where(old[key].isna(), old[key]) for name, key in achieved.items()})
        old = self._derived(self._with_process_values(old))
        held = old[old[process] == settings.new.name]
        new = copies.without_copied_tables(copies.merge_copies(new, settings, self.notes), settings, self.notes)
        new = rows.use_achieved(new, settings)
        mine = self._with_process_values(combine([held, new], self.columns).assign(**{process: settings.new.name}))
        configuration = self._configuration(mine)
        mine = derive(mine.assign(**configuration), settings, units_of(self.columns))
        mine = self._derived(rows.use_expected(mine, settings, self.notes))
        others = old.drop(index=held.index)
        both = combine([others, mine], {name: self.columns[name] for name in old.columns.drop(FAULT)})
        reasons = self._reasons(both, old.index)
        existing = others.drop(index=reasons.index, errors="ignore")
        rows.refuse_empty(existing, [process], f"Name the process in every row. {rows.how_to_fill(process)}")
        if not len(existing):
            raise DataError(f"No existing process is left. Check [[files]], [new] and [[exclude]] in {FILE_NAME}.")
        # The tables have words of their own for a sound run.
        sound = mine.index.isin(held.index) & ~rows.has_status(mine["status"], "failed", "excluded")
        mine = mine.assign(status=mine["status"].where(~sound))
        tables = self._sort_new(self._hold_back(mine.drop(index=reasons.index, errors="ignore"), held.index), existing)
        left_out = combine([table[table.index.isin(reasons.index)] for table in (others, mine)], self.columns)
        tables["excluded"] = pd.concat([left_out.assign(reason=reasons.reindex(left_out.index)), tables["excluded"]])
        if count := len(tables["excluded"]):
            self.notes.append(f"Excluded {count:,} of {len(both):,} rows: {listed(tables['excluded'].index, 3)}.")
        spent = [FAULT, *(f"{name}_achieved" for name in settings.inputs)]
        tables = {key: table.drop(columns=spent).copy() for key, table in tables.items()}  # joins pandas' blocks
        return tables | {"existing": existing.drop(columns=[FAULT, *extra]), "configuration": configuration}

    def _reasons(self, table: pd.DataFrame, tabled: "pd.Index[Any]") -> "pd.Series[Any]":
        """For each row that is left out, why. Only those from [[files]] are left out for having gaps."""
        stated = rows.exclusions(table, self.settings, units_of(self.columns), self.notes)
        status = table["status"][table.index.isin(tabled) & (table[self.settings.process] != self.settings.new.name)]
        status = status.dropna()  # most tables have none, and each word is read in Python
        stated = stated.fillna(status[rows.has_status(status, "failed", "excluded")].map("status {!r}".format))
        kept = table[table.index.isin(tabled) & stated.isna()]
        rows.refuse_faults(kept, _MEND_TABLE)
        rows.refuse_unfilled_sweeps(kept, self.settings)
        gaps = rows.gaps(kept, self.settings).dropna()
        for reason, chosen in gaps.groupby(gaps).groups.items():
            self.notes.append(f"Left out, with {reason}: {listed(chosen)}.")
        return stated.fillna(gaps).dropna()

    def _sort_new(self, table: pd.DataFrame, existing: pd.DataFrame) -> dict[str, pd.DataFrame]:
        table = rows.states(table, partial(sheets.is_released, self.folder))
        inputs, status = list(self.settings.inputs), table["status"]
        done = table[list(self.settings.outputs)].notna().any(axis=1)
        failed, live, unset = status == "failed", status == "", table[inputs].isna().any(axis=1)
        blank = live & ~done & unset
        rows.refuse_faults(table[live | (failed & unset)], _MEND_SHEET)
        rows.refuse_empty(table[(live & done) | failed], inputs, "Fill it in, or write 'excluded' under 'status'.")
        rows.refuse_strange_labels(table[live | failed], existing, self.settings, self.columns)
        rows.note_repeats(table[live & done], self.settings, self.notes)
        rows.note_far_from_plan(table[live], existing, self.settings, self.notes)
        rows.note_unfinished(table[live & ~done & ~blank], self.settings, self.notes)
        reasons = table["note"].where(~blank, "neither all its settings nor a result")
        return {
            "runs": table[live & done & (table["purpose"] == "fit")],
            "verification": table[live & done & (table["purpose"] == "verify")],
            "pending": table[live & ~done & ~blank],
            "failed": table[failed],
            "excluded": table.assign(reason=reasons)[(status == "excluded") | blank],
        }

    def _respelled(self, *tables: pd.DataFrame) -> list[pd.DataFrame]:
        """With "rig a" and "Rig A" as one process, spelled as in study.toml or else as in most rows."""
        settings, process = self.settings, self.settings.process
        stated = [settings.new.name, *settings.processes, *(rule.process for rule in settings.exclude if rule.process)]
        counts = pd.concat([table[process] for table in tables]).value_counts()
        spellings: dict[str, str] = {}
        for name in sorted(counts.index, key=lambda name: (name not in stated, -counts[name], name)):
            spellings.setdefault(_process_key(name), name)
        changes = {name: spellings[_process_key(name)] for name in counts.index if name not in stated}
        if changed := [f"{name!r} as {spelling!r}" for name, spelling in changes.items() if name != spelling]:
            self.notes.append(f"Read the process {listed(changed)}. Name both under [processes] if they are two.")
        return [table.assign(**{process: table[process].replace(changes)}) if changed else table for table in tables]

    def _check_names(self, old: pd.DataFrame, new: pd.DataFrame) -> None:
        settings, name = self.settings, self.settings.new.name
        known = list(old[settings.process].dropna().unique())
        if settings.new.learn_from is not None or label_key(name) in map(label_key, known):
            refuse_unknown("new.name", [name], known, "a process in the tables")
        refuse_unknown("processes", settings.processes.keys() - {name}, known, "a process in the tables")
        names = new[settings.process].dropna()
        if len(others := names[names.isin(set(known) - {name}) | ((names != name) & (names.nunique() > 1))]):
            raise DataError(
                f"{others.index[0]} is a run of {others.iloc[0]!r}, but stands among those of the new process "
                f"{name!r}. Name its file under [[files]] in {FILE_NAME}, or correct the name."
            )

    def _with_process_values(self, table: pd.DataFrame) -> pd.DataFrame:
        for process, values in self.settings.processes.items():
            for name, value in self._checked(values, f"processes.{process}").items():
                table.loc[(table[self.settings.process] == process) & table[name].isna(), name] = value
        return table

    def _configuration(self, mine: pd.DataFrame) -> dict[str, float | str]:
        """What study.toml says of the new process, or else the median of what its rows say."""
        settings, units = self.settings, units_of(self.columns)
        stated = self._checked(settings.processes.get(settings.new.name, {}) | settings.new.configuration, "new")
        given = derive(pd.DataFrame([stated]), settings, units).iloc[0]
        found = derive(mine, settings, units)
        configuration: dict[str, float | str] = {}
        for name in settings.configuration:
            if cells := [given[name]] if pd.notna(given.get(name)) else sorted(found[name].dropna().tolist()):
                value = cells[len(cells) // 2]
                configuration[name] = value if isinstance(value, str) else float(value)
                own = found[name].dropna()
                if len(other := own[own != value if isinstance(value, str) else (own - value).abs() > abs(value) / 50]):
                    self.notes.append(
                        f"The new process's {name!r} is taken as {value}, but is {other.iloc[0]} in "
                        f"{listed(other.index)}. If it changes between runs, make it an input."
                    )
            else:
                self.notes.append(f"The new process's {name!r} is unknown. Give it under [new.configuration].")
        return configuration

    def _derived(self, table: pd.DataFrame) -> pd.DataFrame:
        table = derive(table, self.settings, units_of(self.columns))
        for name, formula in self.settings.derived.items():
            if len(lost := table.index[table[name].isna() & table[list(formula.names)].notna().all(axis=1)]):
                self.notes.append(f"{name} = {formula} has no finite value in {listed(lost)}.")
        return table

    def _hold_back(self, table: pd.DataFrame, tabled: "pd.Index[Any]") -> pd.DataFrame:
        if (count := self.settings.new.learn_from) is None:
            return table
        held = table[table.index.isin(tabled)]
        aside = held.index[~rows.spread_evenly(held, list(self.settings.inputs), count)]
        return table.assign(purpose=table["purpose"].where(~table.index.isin(aside), "verify"))

    def _checked(self, values: Mapping[str, float | str], key: str) -> dict[str, float | str]:
        refuse_unknown(key, values, declared(self.settings), "a column that the study reads")
        row = translate(Part(FILE_NAME, FILE_NAME, pd.DataFrame([values]), {}), self.columns).iloc[0]
        if pd.notna(row[FAULT]):
            raise SettingError(f"{FILE_NAME}, {key}: {row[FAULT]}. Give a number in the column's unit.")
        return {name: row[name] for name in values}


def _process_key(name: str) -> str:
    """Without case and spacing, except between digits: builds "1 12" and "11 2" are two."""
    return name_key(re.sub(r"(?<=\d)[\s_]+(?=\d)", "\0", name))
