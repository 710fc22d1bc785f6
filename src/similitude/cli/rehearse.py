"""`similitude rehearse`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from similitude.cli.console import StudyFolder, Workers, print_table, progress_bar
from similitude.cli.study_notes import open_study
from similitude.parallel import AS_NEEDED

if TYPE_CHECKING:
    from similitude.campaign import Rehearsal
    from similitude.similarity import Likeness
    from similitude.tolerance import Tolerance

SHOWN_OUTPUTS = 6


def rehearse(
    folder: StudyFolder = Path(),
    tolerance: Annotated[str | None, typer.Option(help="Such as '2 %', in place of those in study.toml.")] = None,
    most_runs: Annotated[int, typer.Option(help="Where each rehearsal ends.")] = 30,
    workers: Workers = AS_NEEDED,
) -> None:
    """Let each existing process play the new one, to see how many runs the tolerance is likely to take."""
    from similitude import campaign
    from similitude.campaign import accuracy, studies
    from similitude.similarity import among_relatives

    study = open_study(folder)
    with progress_bar("Fitting") as progress:
        family = study.family(reuse=studies.previous_model(study), workers=workers, progress=progress)
    tolerances = accuracy.by_output(tolerance or study.tolerances, family.schema, required=False)
    with progress_bar("Rehearsing") as progress:
        rehearsal = campaign.rehearse(family, most_runs, studies.space(study), workers=workers, progress=progress)
    likeness = among_relatives(family)
    for name in sorted(study.outputs, key=lambda name: name not in tolerances)[:SHOWN_OUTPUTS]:
        _show_curves(rehearsal, name, tolerances.get(name))
        _show_likeness(likeness[name])
    for note in rehearsal.notes:
        print(note)
    if not tolerances:
        print("Give --tolerance, or a `tolerance` in study.toml, to learn how many runs it takes.")
        return
    ways = {True: "with migration", False: "without"} if rehearsal.migrated else {False: "without migration"}
    needs = {words: rehearsal.runs_needed(tolerances, migrated=way) for way, words in ways.items()}
    for name, allowed in tolerances.items():
        print(f"Runs to bring {name} within {allowed}:")
        for words, need in needs.items():
            print(f"  {words}: {need.get(name, 'it could not be rehearsed')}")
        if allowed.basis == "reading" and rehearsal.reaches_zero(name):
            print(f"  Its readings reach zero, {accuracy.NO_ERROR}")
    print("Allow further runs to show that the tolerance is met, and about 6 to verify it.")


def _show_curves(rehearsal: "Rehearsal", output: str, tolerance: "Tolerance | None") -> None:
    import pandas as pd

    from similitude.campaign.rehearsal import typical

    own = {output: tolerance} if tolerance else None  # a bare one would be taken for every output, in any unit
    alone, migrated = (rehearsal.errors(output, own, migrated=way) for way in (False, True))
    if alone.empty:
        return
    curves = {"alone": typical(alone)}
    if not migrated.empty:
        curves = {"migrated": typical(migrated), "worst process": migrated.max(axis=1), **curves}
    scale, terms = 100.0, "RMS error in % of its standard deviation"
    if tolerance:
        kind = "error" if tolerance.statistic == "rms" else "largest error"
        scale, terms = tolerance.value, f"{kind} in {tolerance.describe().partition(' ')[2] or 'its unit'}"
    print(f"{output}: {terms}, typical of {', '.join(alone.columns)}")
    table = pd.DataFrame(curves).mul(scale).map("{:.3g}".format).replace({"nan": "", "inf": "unbounded"})
    print_table(["runs", *curves], table.itertuples())
    print()


def _show_likeness(likeness: "Likeness") -> None:
    if not (distances := likeness.distances):
        return
    print(
        f"{likeness.output}: the share of each process's spread that a scale and offset of another leaves unexplained"
    )
    print_table(["process", "unexplained"], [(name, f"{share:.1%}") for name, share in distances.items()])
    if likeness.odd_one_out:
        print(f"The odd one out is {likeness.odd_one_out}.")
    elif len(distances) > 2:
        print("No process stands out.")
    print()
