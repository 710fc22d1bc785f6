"""`similitude verify`."""

from math import inf
from pathlib import Path
from typing import Annotated

import typer

from similitude.cli.console import StudyFolder, progress_bar
from similitude.cli.study_notes import open_study, read_points, show_notes
from similitude.errors import DataError, listed

STATUSES = {"pass": 0, "fail": 1, "too few runs": 3}


def verify(
    folder: StudyFolder = Path(),
    runs: Annotated[Path | None, typer.Option(help="A table of runs, in place of the study's own.")] = None,
    model: Annotated[str | None, typer.Option(help="A model's hash or file, in place of model.json.")] = None,
) -> None:
    """Judge the saved model on runs that it has not seen.

    The exit status is 0 for a pass, 1 for a fail, 3 for too few runs to tell, and 2 for bad input.
    """
    from similitude.campaign import studies
    from similitude.campaign.verification import verify_within

    study = open_study(folder)
    judged = studies.model_named(study, model)
    table = studies.as_achieved(study, judged, read_points(study, runs)) if runs else studies.unseen(study, judged)
    if not runs and len(lost := study.failed.query("purpose == 'verify'")):
        show_notes(f"The verdict says nothing of the settings near the runs that failed: {listed(lost.index)}.")
    if not (runs or len(table) or studies.awaits_verification(study)):
        raise DataError(
            f"The study has no run that model {judged.hash[:12]} has not seen. "
            "Plan some with `similitude plan --verify`, or give a table with --runs."
        )
    with progress_bar("Verifying"):
        result = verify_within(judged, table, study.tolerances, studies.region(study, judged))
    print(result)
    if result.verdict == "pass":
        print(f"The verified model is kept as {studies.freeze(study, judged)}.")
    elif result.verdict == "too few runs":
        print("Fill in any pending runs, or plan more with `similitude plan --verify`.")
    elif not runs and all(finding.error != inf for finding in result.outputs.values()):
        print("If these runs are sound, learn from them with `similitude fit --unfreeze`, and verify on new ones.")
    raise typer.Exit(STATUSES[result.verdict])
