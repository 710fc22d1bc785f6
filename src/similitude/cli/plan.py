"""`similitude plan`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from similitude.cli.console import StudyFolder, Workers, print_table, progress_bar
from similitude.cli.study_notes import figures, read_points, show_notes, titled
from similitude.errors import listed
from similitude.parallel import AS_NEEDED

if TYPE_CHECKING:
    import pandas as pd

    from similitude.model import Model
    from similitude.study import Study

SHOWN_OUTPUTS = 3


def plan(
    folder: StudyFolder = Path(),
    runs: Annotated[int | None, typer.Option("--runs", "-n", help="How many: by default 4, or 6 to verify.")] = None,
    verify: Annotated[bool, typer.Option("--verify", help="Freeze the model, and plan runs that test it.")] = False,
    candidates: Annotated[Path | None, typer.Option(help="A table of the only settings to choose from.")] = None,
    xlsx: Annotated[bool, typer.Option("--xlsx", help="Write the sheet as a workbook, not as CSV.")] = False,
    workers: Workers = AS_NEEDED,
) -> None:
    """Write the next run sheet under runs/, with today's predictions beside the empty result cells."""
    from similitude.campaign.studies import open_for_planning

    with open_for_planning(folder) as study:
        show_notes(*study.notes)
        _plan(study, (6 if verify else 4) if runs is None else runs, candidates, workers, verify=verify, xlsx=xlsx)


def _plan(study: "Study", count: int, candidates: Path | None, workers: int, *, verify: bool, xlsx: bool) -> None:
    from dataclasses import replace

    import pandas as pd

    from similitude import campaign
    from similitude.campaign import studies
    from similitude.campaign.accuracy import count_of

    space = replace(studies.space(study), candidates=read_points(study, candidates) if candidates else None)
    if verify and studies.frozen_model(study):
        if study.is_stale(model := studies.model_named(study, None)):
            show_notes("The study has changed since the freeze. To test a new fit, run `similitude fit --unfreeze`.")
    else:
        model = _current_model(study, workers)
    closed = pd.concat([study.pending, studies.unreached(study, model, study.failed)])
    unreached = studies.unreached(study, model, study.runs)
    if verify:
        taken = pd.concat([closed, study.verification])
        sheet = campaign.plan_verification(model, count, space, pending=taken, failed=study.failed)
        model.save(study.model_path)
        print(f"Model {model.hash[:12]} is frozen, with a copy in {studies.freeze(study, model)}.\n")
    else:
        with progress_bar("Planning"):
            sheet = campaign.plan(
                model,
                count,
                space,
                pending=closed,
                failed=study.failed,
                unreached=unreached,
                tolerance=study.tolerances,
            )
    path = study.write_sheet(sheet, model, purpose="verify" if verify else "fit", suffix=".xlsx" if xlsx else ".csv")
    _show(sheet, study)
    if len(sheet) < count:
        print(f"Of the {count} runs asked for, only {len(sheet)} are allowed and not already pending or failed.")
    if len(study.pending):
        print(f"The plan allows for {count_of(len(study.pending), 'pending run')}. Mark any that is off as 'skipped'.")
    if len(unreached):
        print(
            f"The rig missed its setting in {listed(unreached.index, 3)}. "
            "If it cannot get there, narrow `range` or `limits`, or the tolerance will be asked of that ground too."
        )
    if len(study.failed):
        print(f"It keeps away from {count_of(len(study.failed), 'failed run')}.")
    print(f"Wrote {path}. Fill in the results, then run `similitude {'verify' if verify else 'fit'}`.")


def _current_model(study: "Study", workers: int) -> "Model":
    """The saved model if it is of the study as it stands, or else a fresh fit."""
    from similitude.campaign import studies

    saved = studies.previous_model(study)
    if saved and set(saved.labels) == set(study.runs.index) and not study.is_stale(saved):
        return saved
    with progress_bar("Fitting") as progress:
        return study.model(reuse=saved, workers=workers, progress=progress)


def _show(sheet: "pd.DataFrame", study: "Study") -> None:
    cells = {"rank": sheet["rank"]} | {titled(name, study): sheet[name].map(_setting) for name in study.inputs}
    for name in study.outputs[:SHOWN_OUTPUTS]:
        bands = sheet[[f"{name}_predicted", f"{name}_lower", f"{name}_upper"]]
        cells[titled(name, study)] = bands.apply(lambda band: "{} ({} to {})".format(*figures(*band)), axis=1)
    if study.settings.cost:
        cells["run_cost"] = sheet["run_cost"]
    cells["extrapolates"] = sheet["extrapolates"].map({True: "yes", False: ""})
    print_table(list(cells), zip(*cells.values(), strict=True))
    print()


def _setting(value: object) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)
