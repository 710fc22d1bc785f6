"""The campaign's steps on a study folder."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from similitude.campaign.execution import Result
from similitude.campaign.journal import History
from similitude.campaign.locks import alone_on
from similitude.campaign.reviewing import review
from similitude.campaign.space import ON_SETTING, Region, Space, encoded
from similitude.campaign.verification import Verification, places_among, seen, verify_within
from similitude.errors import DataError, ModelFileError
from similitude.model import Model
from similitude.model_file import load
from similitude.study import Study
from similitude.study.folder import locate

FROZEN = "frozen"


@contextmanager
def open_for_planning(path: Path) -> Iterator[Study]:
    """The study, once any other plan has written its sheet. Two that read it at once would choose the same runs."""
    folder, settings = locate(path)
    with alone_on(folder.resolve(), folder / ".plan.lock", "plan", wait=True):
        yield Study.of(folder, settings)


def space(study: Study) -> Space:
    """What study.toml allows."""
    inputs = study.settings.inputs
    return Space(
        ranges={name: given.range for name, given in inputs.items() if given.range},
        levels={name: levels for name, given in inputs.items() if (levels := given.levels or given.categories)},
        steps={name: given.step for name, given in inputs.items() if given.step},
        expected={name: given.expected for name, given in inputs.items() if not given.settable},
        slow=[name for name, given in inputs.items() if given.slow],
        limits=study.settings.limits,
        cost=study.settings.cost,
        complete=study.complete,
        units=study.units,
    )


def region(study: Study, model: Model) -> Region:
    return space(study).survey(model, study.failed)


def awaits_verification(study: Study) -> bool:
    return bool(len(study.verification) or (study.pending["purpose"] == "verify").any())


def unseen(study: Study, model: Model) -> pd.DataFrame:
    """The runs to verify a model on: the verification runs, or without any, those made since it was fitted."""
    return study.verification if awaits_verification(study) else runs_since(study, model)


def checks(study: Study, model: Model) -> pd.DataFrame:
    """As `unseen`, less any that `verify` would refuse."""
    return (runs := unseen(study, model))[~seen(model, runs)]


def runs_since(study: Study, model: Model | None) -> pd.DataFrame:
    """The runs that were made since the model was fitted, in whatever order the sheets' rows now stand."""
    runs = study.runs
    if model is None or _mismatch(study, model):
        return runs
    try:
        known = seen(model, runs)
    except DataError:  # a category that the model has not met
        return runs[~runs.index.isin(model.labels)]
    # A run that was corrected has new readings, but stands in the row of its earlier self, which is now nowhere.
    fitted = model.runs
    return runs[~known & ~runs.index.isin(fitted.index[places_among(model, fitted, runs) < 0])]


def reviewed(study: Study, model: Model, runs: pd.DataFrame) -> pd.DataFrame:
    """As `review`. A miss is `excused` if the model puts it down to the gap between planned and achieved settings."""
    results = review(runs, model.outputs).assign(excused=False)
    if len(missed := runs[runs.index.isin(results.index[~results["inside"]])]):
        ends = {name: "commanded" if given.settable else "expected" for name, given in study.settings.inputs.items()}
        planned = pd.DataFrame(
            {name: missed[f"{name}_{end}"].combine_first(missed[name]) for name, end in ends.items()}
        )
        shifts = (model.predict(missed)[model.outputs] - model.predict(planned)[model.outputs]).reindex(runs.index)
        moved = runs.assign(**{name: runs[name] - shifts[name].fillna(0) for name in model.outputs})
        results["excused"] = review(moved, model.outputs)["inside"].to_numpy() & ~results["inside"]
    return results


def unreached(study: Study, model: Model, runs: pd.DataFrame) -> pd.DataFrame:
    """The settings that were asked for, of the runs that came too far from them to stand for them."""
    asked = _as_commanded(study, runs)
    gaps = encoded(model, asked, "runs") - encoded(model, runs, "runs")
    return asked.iloc[np.flatnonzero(np.abs(gaps).max(axis=1) > ON_SETTING)]


def _as_commanded(study: Study, runs: pd.DataFrame) -> pd.DataFrame:
    """Only a sheet tells what was asked for. A row of a table, or a derived input, stands for itself."""
    settable = (name for name, given in study.settings.inputs.items() if given.settable)
    asked = {name: runs[f"{name}_commanded"] for name in settable}
    return runs.assign(**{name: cells.where(cells.notna(), runs[name]) for name, cells in asked.items()})


def as_achieved(study: Study, model: Model, runs: pd.DataFrame) -> pd.DataFrame:
    """Copies of the study's runs get back the achieved and measured inputs without which they would pass for new."""

    def as_planned(table: pd.DataFrame) -> pd.DataFrame:
        return _as_commanded(study, table).assign(**space(study).expected)

    fitted, runs = study.runs[seen(model, study.runs)], runs.copy()
    places = places_among(model, as_planned(runs), as_planned(fitted))
    for name in study.inputs:
        runs.loc[places >= 0, name] = fitted[name].to_numpy()[places[places >= 0]]
    return runs


def verification(study: Study, model: Model, region: Region) -> Verification | None:
    """None if the study has no runs that can judge the model."""
    if _mismatch(study, model) or not len(runs := checks(study, model)):
        return None
    return verify_within(model, runs, study.tolerances, region)


def freeze(study: Study, model: Model) -> Path:
    """Keep a copy under the model's hash. No command changes or removes it."""
    if not (path := _frozen_path(study, model.hash)).is_file():
        model.save(path)
    return path


def is_frozen(study: Study, model: Model) -> bool:
    return (study.folder / FROZEN).is_dir() and _frozen_path(study, model.hash).is_file()


def previous_model(study: Study) -> Model | None:
    """The saved model, unless there is none or it cannot be read."""
    try:
        return study.saved_model()
    except ModelFileError:
        return None


def frozen_model(study: Study) -> Model | None:
    """The saved model, if it is frozen."""
    return saved if (saved := previous_model(study)) and is_frozen(study, saved) else None


def model_named(study: Study, name: str | None) -> Model:
    """The saved model, the one in a file, or the saved or frozen one whose hash starts with `name`."""
    model = _find(study, name)
    if difference := _mismatch(study, model):
        raise ModelFileError(
            f"Model {model.hash[:12]} and the study differ in {difference}. "
            "Put study.toml back as it was, or fit again with `similitude fit --unfreeze`."
        )
    return model


def column_mismatch(study: Study, model: Model, levels: Mapping[str, Sequence[Any]]) -> str:
    """What keeps the model from reading the study's rows, if anything. It must know the categories in `levels`."""
    if (set(model.inputs), set(model.outputs)) != (set(study.inputs), set(study.outputs)):
        return "their inputs or outputs"
    units = {v.name: v.unit for v in model.schema.inputs} | {v.name: v.unit for v in model.schema.outputs}
    if changed := [name for name, unit in units.items() if unit != study.units.get(name, "")]:
        return f"the unit of {changed[0]!r}"
    grown = [v.name for v in model.schema.inputs if v.levels and not set(levels.get(v.name, ())) <= set(v.levels)]
    return f"the categories of {grown[0]!r}" if grown else ""


def _mismatch(study: Study, model: Model) -> str:
    other = "" if model.configuration == study.configuration else "their configuration"
    return column_mismatch(study, model, space(study).levels) or other


def _find(study: Study, name: str | None) -> Model:
    if name is None:
        return study.saved_model()
    if Path(name).is_file():
        return load(name)
    start = name.removeprefix("sha:").lower()
    paths = [path for path in (study.folder / FROZEN).glob("*.json") if path.stem.startswith(start[:12])]
    models = map(load, [*paths, *filter(Path.is_file, [study.model_path])])
    if len(found := list({model.hash: model for model in models if model.hash.startswith(start)}.values())) != 1:
        raise ModelFileError(
            f"{name!r} is not a file, and starts the hash of {len(found)} models of this study. "
            f"Give a path, or a name from {study.folder / FROZEN}."
        )
    return found[0]


class Sheets:
    """The closed loop's ledger in a study: a sheet for each batch, and each result beside it as it arrives."""

    def __init__(self, study: Study) -> None:
        self.study = study

    def claim(self) -> AbstractContextManager[None]:
        return alone_on(self.study.folder.resolve(), self.study.folder / ".loop.lock", "loop")

    def history(self) -> History:
        study = self.study = Study.open(self.study.folder)
        finished = (study.runs, study.verification, study.failed, study.excluded)
        spent = sum(int(table["rank"].notna().sum()) for table in finished if "rank" in table.columns)
        return History(study.runs, study.verification, study.failed, study.recordable, spent)

    def add(self, plan: pd.DataFrame, model: Model, purpose: str) -> None:
        self.study.write_sheet(plan, model, purpose=purpose)

    def record(self, row: Hashable, result: Result) -> None:
        # The simulation was given the expected value of an input that cannot be set, so that is no guess.
        given = {name: self.study.pending[name].loc[str(row)] for name in space(self.study).expected}
        cells = given | result.values | {"note": result.note or None}
        self.study.record(str(row), cells, failure=None if result.values else result.note)

    def release(self) -> None:
        self.study.release()


def _frozen_path(study: Study, digest: str) -> Path:
    return study.folder / FROZEN / f"{digest[:12]}.json"
