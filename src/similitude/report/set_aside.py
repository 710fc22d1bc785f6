"""The rows that the model discounted or never used, each with its reason."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from similitude.errors import listed
from similitude.model import Model
from similitude.plots.axis import digits_for, number
from similitude.study import Study

MOST_APART = 5  # rows with one reason that are still listed one by one
MOST_REASONS = 3  # for one suspect run, which may be suspect in hundreds of outputs


@dataclass(frozen=True)
class Entry:
    kind: str
    rows: str
    count: int
    setting: str
    reason: str


def set_aside(study: Study, model: Model, left_out: list[pd.DataFrame]) -> list[Entry]:
    """`left_out` holds the leave-one-out table of each output."""
    failed = study.failed.assign(reason=study.failed["note"])
    return [
        *_suspects(model, left_out),
        *_grouped("Failed", failed, study),
        *_grouped("Excluded", study.excluded, study),
    ]


def _suspects(model: Model, tables: list[pd.DataFrame]) -> Iterator[Entry]:
    reasons: dict[Any, list[str]] = {}
    for output, left_out in zip(model.schema.outputs, tables, strict=True):
        unit = f" {output.unit}".rstrip()
        for row, run in left_out[left_out["suspect"]].iterrows():
            digits = digits_for(run["lower"], run["upper"], 4)
            measured, lower, upper = (number(run[key], digits) for key in ("measured", "lower", "upper"))
            reason = f"{output.name} is {measured}{unit}, but the other runs put it between {lower} and {upper}."
            reasons.setdefault(row, []).append(reason)
    runs, units = model.runs, {variable.name: variable.unit for variable in model.schema.inputs}
    for row, found in reasons.items():
        more = [f"So it is with {len(found) - MOST_REASONS} more outputs."] if len(found) > MOST_REASONS else []
        yield Entry("Suspect", str(row), 1, _setting(runs.loc[row], units), " ".join(found[:MOST_REASONS] + more))


def _grouped(kind: str, table: pd.DataFrame, study: Study) -> Iterator[Entry]:
    units = {name: study.units.get(name, "") for name in study.inputs}
    for reason, rows in table.groupby(table["reason"].fillna(""), sort=False):
        why = str(reason) or "No reason was given."
        if len(rows) > MOST_APART:
            yield Entry(kind, listed(rows.index), len(rows), "", why)
        else:
            yield from (Entry(kind, str(label), 1, _setting(row, units), why) for label, row in rows.iterrows())


def _setting(row: Any, units: dict[str, str]) -> str:
    texts = {
        name: row[name] if isinstance(row[name], str) else number(row[name], 5) for name in units if pd.notna(row[name])
    }
    return ", ".join(f"{name} = {text} {units[name]}".rstrip() for name, text in texts.items())
