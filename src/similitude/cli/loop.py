"""`similitude loop`."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from similitude.cli.console import StudyFolder, progress_bar
from similitude.cli.study_notes import open_study, show_notes
from similitude.errors import SettingError, listed

if TYPE_CHECKING:
    from similitude.campaign.execution import Result

SHOWN_VALUES = 8


def loop(
    command: Annotated[str, typer.Option(help="The simulation, such as 'python solve.py {phi}'. No shell runs it.")],
    budget: Annotated[int, typer.Option(help="The most runs that the study's sheets may hold in all.")],
    folder: StudyFolder = Path(),
    batch: Annotated[int, typer.Option(help="How many runs are planned together and run at once.")] = 1,
    timeout: Annotated[float | None, typer.Option(help="Seconds after which a run is ended, as failed.")] = None,
) -> None:
    """Plan, run, refit and verify a simulation, until the tolerance or the budget is reached.

    In the command, {name} stands for an input's value. It must print `output = value` for each output, or one line
    of JSON. Start the loop again to resume it. The exit status is 0 if the model is verified, and 1 if not.
    """
    from concurrent.futures import ThreadPoolExecutor

    from similitude.campaign import Command, studies
    from similitude.campaign.closed_loop import Loop

    simulation, study = Command(_words(command)), open_study(folder)
    if len(stranded := study.pending.index.difference(study.recordable.index)):
        show_notes(f"The loop runs only rows under runs/ with a whole `rank` of their own, so not {listed(stranded)}.")
    with progress_bar("Fitting") as progress:
        family = study.family(reuse=studies.previous_model(study), progress=progress)
    ledger, space, start = studies.Sheets(study), studies.space(study), family.migrate(None, study.configuration)
    steps = Loop(start, ledger, lambda runs: ledger.study.model(family), study.tolerances, space, budget, batch)

    def show(spent: int, setting: dict[str, Any], result: "Result") -> None:
        inputs = _listed({name: setting[name] for name in study.inputs})
        note = f" ({result.note})" if result.note else ""
        print(f"{spent}/{budget}  {inputs}: {_listed(result.values) or 'FAILED'}{note}", flush=True)

    with ThreadPoolExecutor(batch) as executor:
        outcome = steps.run(simulation, executor, timeout, show)
    print(f"\n{outcome}")
    if (earlier := studies.frozen_model(study)) and earlier.hash != outcome.model.hash:
        print(f"The frozen model {earlier.hash[:12]} is replaced, and stays in {studies.freeze(study, earlier)}.")
    outcome.model.save(study.model_path)
    if outcome.verified:
        studies.freeze(study, outcome.model)
    print(f"Saved {study.model_path} as model {outcome.model.hash[:12]}.")
    raise typer.Exit(0 if outcome.verified else 1)


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise SettingError(f"Cannot read the command {command!r}: {error}. Check its quotes.") from None


def _listed(values: dict[str, Any]) -> str:
    shown = list(values.items())[:SHOWN_VALUES]
    return ", ".join(f"{name} = {format(value, '.6g') if isinstance(value, float) else value}" for name, value in shown)
