"""Where the closed loop keeps its runs."""

import json
from collections.abc import Hashable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import pandas as pd

from similitude.atomic import write_text
from similitude.campaign.execution import Result
from similitude.campaign.locks import alone_on
from similitude.errors import DataError
from similitude.model import Model

FORMAT = "similitude journal 1"


@dataclass(frozen=True, eq=False)
class History:
    runs: pd.DataFrame  # those that a fit learns from
    verification: pd.DataFrame  # those that are kept from it
    failed: pd.DataFrame
    pending: pd.DataFrame  # planned, and still to run
    spent: int  # of the budget


class Ledger(Protocol):
    """The loop's whole state. Each change is on disk when its call returns, so the loop may be killed at any time."""

    def claim(self) -> AbstractContextManager[None]:
        """Keep other loops out, or raise if one is already at work."""

    def history(self) -> History: ...

    def add(self, plan: pd.DataFrame, model: Model, purpose: str) -> None:
        """Enter runs as pending, for the purpose "fit" or "verify"."""

    def record(self, row: Hashable, result: Result) -> None:
        """Finish a pending run."""

    def release(self) -> None:
        """Let fits learn from the verification runs."""


class Journal:
    """A ledger in one JSON file, which is replaced atomically at each change."""

    def __init__(self, path: Path, model: Model, earlier: pd.DataFrame) -> None:
        """`earlier` holds runs from before the loop, which are learned from but not entered."""
        self._path, self._earlier = path, earlier
        self._columns = [*model.inputs, *model.outputs]
        subject = {"inputs": model.inputs, "outputs": model.outputs, "configuration": model.configuration}
        self._header = {"format": FORMAT, **subject}
        self._entries: list[dict[str, Any]] = []

    @contextmanager
    def claim(self) -> Iterator[None]:
        with alone_on(self._path, self._path.with_name(f".{self._path.name}.lock"), "loop"):
            self._entries = self._read() if self._path.exists() else []
            yield

    def history(self) -> History:
        table = self._values()
        status, purpose = (pd.Series([e[key] for e in self._entries], table.index) for key in ("status", "purpose"))
        runs = table[(status == "done") & (purpose == "fit")]
        if len(self._earlier):
            runs = pd.concat([self._earlier, runs]) if len(runs) else self._earlier
        checks = table[(status == "done") & (purpose == "verify")]
        pending = status == "pending"
        failed = table.assign(note=[entry["note"] for entry in self._entries])[status == "failed"]
        return History(runs, checks, failed, table[pending], int((~pending).sum()))

    def add(self, plan: pd.DataFrame, model: Model, purpose: str) -> None:
        for setting in plan[model.inputs].to_dict("records"):
            self._entries.append({"values": setting, "purpose": purpose, "status": "pending", "note": ""})
        self._write()

    def record(self, row: Hashable, result: Result) -> None:
        entry = self._entries[int(str(row).removeprefix("run ")) - 1]
        entry["values"] |= result.values
        entry |= {"status": "done" if result.values else "failed", "note": result.note}
        self._write()

    def release(self) -> None:
        for entry in self._entries:
            entry["purpose"] = "fit"
        self._write()

    def _values(self) -> pd.DataFrame:
        labels = [f"run {number}" for number in range(1, len(self._entries) + 1)]
        return pd.DataFrame([entry["values"] for entry in self._entries], labels, self._columns)

    def _write(self) -> None:
        write_text(self._path, json.dumps(self._header | {"runs": self._entries}, indent=1) + "\n")

    def _read(self) -> list[dict[str, Any]]:
        try:
            document = json.loads(self._path.read_bytes())
            stored: Mapping[str, Any] = {key: document[key] for key in self._header}
            entries = [
                {"values": dict(run["values"]), **{key: str(run[key]) for key in ("purpose", "status", "note")}}
                for run in document["runs"]
            ]
        except (ValueError, KeyError, TypeError, IsADirectoryError):
            raise DataError(f"{self._path} is not a loop's journal, or is damaged. Name a new file.") from None
        if other := [key for key, value in self._header.items() if stored[key] != value]:
            raise DataError(
                f"{self._path} is the journal of another campaign, with the {other[0]} {stored[other[0]]!r}. "
                "Name a new file."
            )
        return entries
