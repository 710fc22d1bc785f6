"""Run the case study as a study folder, and put it in place without touching anything that is the user's."""

import hashlib
import shutil
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from similitude import plots
from similitude.atomic import replacing, write_text
from similitude.demo.case import UNITS, Case, existing_pairs, fit_family, true_pairs
from similitude.demo.figures import figure
from similitude.errors import SettingError
from similitude.parallel import Progress
from similitude.report import write_report
from similitude.study import Study
from similitude.study.settings import FILE_NAME
from similitude.tables import write_table

FIGURES = {3: ("exit_total_pressure", 25), 4: ("exit_total_pressure", 50), 5: ("recovery", 25)}  # output, base pairs
CHECKS = 14  # validation pairs on the verification sheet
RECEIPT = ".demo-sha256"  # of each file that a demo wrote here, so that the next one can tell them from the user's
STEPS = 3 + len(FIGURES)


@dataclass(frozen=True, eq=False)
class Demo:
    errors: pd.DataFrame  # per cent, with a row for each stage and a column for each figure
    validation_pairs: int


def write_demo(folder: Path, progress: Progress | None = None) -> Demo:
    """A file in `folder` is replaced only if an earlier demo wrote it and it has not changed since."""
    if folder.exists() and not folder.is_dir():
        raise SettingError(f"{folder} is a file. Give the demo a new folder.")
    receipt = folder / RECEIPT
    ours = set(receipt.read_text(encoding="ascii", errors="replace").split()) if receipt.is_file() else set()
    _check_free(folder / FILE_NAME, ours)  # the likeliest clash, found before any work is done
    with TemporaryDirectory() as scratch:
        draft = Path(scratch, folder.resolve().name or "demo")
        demo = _build(draft, progress or (lambda done, total: None))
        made = {path: folder / path.relative_to(draft) for path in sorted(draft.rglob("*")) if path.is_file()}
        ours |= set(map(_digest, made))
        for target in made.values():
            _check_free(target, ours)
        write_text(receipt, "".join(f"{digest}\n" for digest in sorted(ours)))
        for path, target in made.items():
            with replacing(target) as copy:
                shutil.copyfile(path, copy)
    return demo


def _build(folder: Path, progress: Progress) -> Demo:
    write_text(folder / FILE_NAME, files(__package__).joinpath(FILE_NAME).read_text(encoding="utf-8"))
    write_table(existing_pairs(), folder / "data" / "combustors.csv", units=UNITS)
    study = Study.open(folder)
    family = study.family()
    cases = {25: Case.run(family, true_pairs())}
    progress(1, STEPS)
    cases[50] = Case.run(fit_family(study.existing, 50), true_pairs())
    progress(2, STEPS)

    for batch, planner in zip(cases[25].batches, cases[25].models, strict=False):
        study.write_sheet(batch, planner)
    model, unseen = Study.open(folder).model(family), cases[25].validation
    model.save(study.model_path)
    study.write_sheet(unseen.iloc[np.linspace(0, len(unseen) - 1, CHECKS).astype(int)], model, purpose="verify")
    write_table(unseen, folder / "data" / "validation.csv", units=UNITS)
    write_report(folder)
    progress(3, STEPS)

    errors = {}
    for done, (number, (output, pairs)) in enumerate(FIGURES.items(), start=4):
        plots.save(figure(cases[pairs], output, pairs), folder / "figures" / f"figure-{number}.png")
        errors[f"Fig. {number}: {output.removeprefix('exit_total_')}, {pairs} pairs"] = cases[pairs].errors(output)
        progress(done, STEPS)
    return Demo(pd.DataFrame(errors), len(unseen))


def _check_free(path: Path, ours: set[str]) -> None:
    if path.is_symlink() or (path.exists() and not (path.is_file() and _digest(path) in ours)):
        raise SettingError(f"{path} is not as a demo left it, so nothing was written. Give the demo a new folder.")


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
