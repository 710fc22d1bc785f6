"""Start a study from tables."""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import pandas as pd

from similitude.atomic import write_text
from similitude.errors import SettingError
from similitude.relatives import describe, split
from similitude.study.draft import Choices, Draft, draft
from similitude.study.folder import Study
from similitude.study.settings import FILE_NAME, Settings
from similitude.study.template import render


def start(paths: Sequence[Path], folder: Path, choices: Choices) -> tuple[Draft, Study]:
    """Write study.toml in the folder, if it has none and the study would open. Returns the study as it was tried."""
    target = folder / FILE_NAME
    _refuse_to_replace(target)
    guessed = draft(paths, folder, choices)
    absent = [each for each in (folder, *folder.parents) if not each.exists()]
    folder.mkdir(parents=True, exist_ok=True)  # a path that starts with .. needs it
    try:
        trial = Study.of(folder, Settings.parse(render(guessed.document, guessed.unused)))
        settings = trial.settings
        roles = (trial.inputs, trial.outputs, list(settings.configuration), settings.process)
        split(trial.existing, describe(trial.existing, *roles, trial.ranges, {})[0], settings.process, {})
        _refuse_to_replace(target)
        write_text(target, render(_informed(guessed.document, trial), guessed.unused))
    finally:
        for each in absent if not target.exists() else ():
            each.rmdir()
    return guessed, trial


def _refuse_to_replace(target: Path) -> None:
    if target.exists() or target.is_symlink():
        raise SettingError(
            f"{target} already exists, and is never replaced. Edit it, delete it, or give another --study."
        )


def _informed(document: dict[str, Any], study: Study) -> dict[str, Any]:
    """With the units and ranges that only the assembled tables show."""
    document = deepcopy(document)
    for role in ("configuration", "inputs", "outputs"):
        for name, values in document[role].items():
            document[role][name] = ({"unit": study.units[name]} if name in study.units else {}) | values
    rows = pd.concat([table[study.inputs] for table in (study.existing, study.runs, study.verification)])
    for name, values in document["inputs"].items():
        if "categories" not in values:
            values["range"] = [float(f"{end:.10g}") for end in (rows[name].min(), rows[name].max())]
    document["new"]["configuration"] = {
        name: value if isinstance(value, str) else float(f"{value:.10g}") for name, value in study.configuration.items()
    }
    return document
