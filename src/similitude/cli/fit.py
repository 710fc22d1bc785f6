"""`similitude fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from similitude.cli.console import StudyFolder, Workers, print_table, progress_bar
from similitude.cli.study_notes import figures, open_study, show_notes, titled
from similitude.errors import listed
from similitude.parallel import AS_NEEDED

if TYPE_CHECKING:
    import pandas as pd

    from similitude.campaign.appraisal import Appraisal
    from similitude.model import Model
    from similitude.study import Study

SHOWN_RESULTS = 30
SHOWN_OUTPUTS = 8
_TO_FREE = "To learn from those, change their `purpose` to 'fit', or raise `learn_from` in study.toml."


def fit(
    folder: StudyFolder = Path(),
    unfreeze: Annotated[
        bool, typer.Option("--unfreeze", help="Learn from the verification runs too, and replace a frozen model.")
    ] = False,
    workers: Workers = AS_NEEDED,
) -> None:
    """Fit and save the model, review the new results, and say whether to stop."""
    from similitude.campaign import studies
    from similitude.campaign.accuracy import count_of
    from similitude.campaign.appraisal import Appraisal
    from similitude.study import Study

    study = open_study(folder)
    if unfreeze:
        study.release()
        if len(kept := (study := Study.open(folder)).verification):
            show_notes(f"--unfreeze frees only the sheets under runs/, so not {listed(kept.index, 3)}. {_TO_FREE}")
    previous = studies.previous_model(study)
    with progress_bar("Fitting") as progress:
        model = study.model(reuse=previous, workers=workers, progress=progress)
    others = {"pending": study.pending, "failed": study.failed, "kept for verification": study.verification}
    aside = ", ".join(f"{len(table)} {state}" for state, table in others.items() if len(table))
    print(f"Fitted the {model.method} model to {count_of(len(study.runs), 'run')}{aside and f' ({aside})'}.")
    step = "`similitude verify`" if studies.awaits_verification(study) else "`similitude plan --verify`"
    if unfreeze or not previous or previous.hash == model.hash or not studies.is_frozen(study, previous):
        model.save(study.model_path)
        print(f"Saved {study.model_path} as model {model.hash[:12]}.")
    elif previous.revision == model.revision and not study.is_stale(previous):  # its rows have only moved
        print(f"{study.model_path} keeps the frozen model {previous.hash[:12]}, which has the same runs.")
    else:
        step = "`similitude fit --unfreeze`, since `verify` would judge the frozen model and not this one"
        print(
            f"NOT SAVED: {study.model_path} holds the frozen model {previous.hash[:12]}. "
            "To replace it, run `similitude fit --unfreeze`."
        )
    _show_results(study, model, previous)
    with progress_bar("Leaving each run out") as progress:
        appraisal = Appraisal.of(study, model, workers, progress)
    _show_account(study, appraisal)
    print(f"\n{_conclusion(appraisal, step, frozen=studies.is_frozen(study, model))}")


def _show_results(study: "Study", model: "Model", previous: "Model | None") -> None:
    """The results that the last saved model had not seen, or else those of the latest sheet."""
    from similitude.campaign import review, studies
    from similitude.study.sheets import path_in

    if not len(results := review(study.runs, model.outputs)):
        return
    if not (runs := studies.runs_since(study, previous)).index.isin(results.index).any():
        runs = study.runs[study.runs.index.map(path_in) == path_in(results.index[-1])]
    new = studies.reviewed(study, model, runs)
    shown = new if len(new) <= SHOWN_RESULTS else new.sort_values("inside", kind="stable").head(SHOWN_RESULTS)
    rows = []
    for run, name, measured, *band, inside, excused in shown.itertuples():
        predicted, lower, upper = figures(*band)
        result = "inside" if inside else "off plan" if excused else "OUTSIDE"
        rows.append((run, titled(name, study), f"{measured:.7g}", predicted, f"{lower} to {upper}", result))
    print()
    print_table(["run", "output", "measured", "predicted", "95 % interval", "result"], rows)
    overall = f" Over all sheets, {results['inside'].sum()} of {len(results)} did." if len(results) > len(new) else ""
    print(f"{new['inside'].sum()} of {len(new)} fell inside the interval on their sheet.{overall}")
    if excused := new["excused"].sum():
        print(f"Off plan: {excused} more fell inside it once it is moved from the planned setting to the achieved one.")


def _show_account(study: "Study", appraisal: "Appraisal") -> None:
    models, standings = appraisal.models, appraisal.advice.outputs if appraisal.advice else {}
    names = sorted(models, key=lambda name: -standings[name].bound if name in standings else 0)
    for name in names[:SHOWN_OUTPUTS]:
        print(f"\n{models[name].explain()[name]}")
        if name in standings:
            print(standings[name])
    for caveat in appraisal.caveats:
        print(f"\n{caveat}")
    if len(names) > SHOWN_OUTPUTS:
        print(f"\nThe other {len(names) - SHOWN_OUTPUTS} outputs are in `similitude report`.")
    _show_suspects(study, {name: models[name].leave_one_out(name) for name in names})


def _conclusion(appraisal: "Appraisal", step: str, *, frozen: bool) -> str:
    """`step` is what leads to verification."""
    advice, checked = appraisal.advice, appraisal.verification
    if not advice:
        return "Give an output a `tolerance` in study.toml, and `fit` will say when to stop."
    if checked and checked.verdict == "fail":
        return f"{checked}\nGo on: the verification runs overrule the estimate. `fit --unfreeze` learns from them."
    if advice.done and frozen and checked and checked.verdict == "pass":
        stop = "Stop: the tolerance is met, and the model passes its verification runs."
        return " ".join([stop, *checked.uncovered, "Next: `similitude report`."])
    return f"{advice} Next: {step}." if advice.done else str(advice)


def _show_suspects(study: "Study", left_out: dict[str, "pd.DataFrame"]) -> None:
    rows = [
        (run, titled(name, study), f"{measured:.7g}", "{1} to {2}".format(*figures(*band)))
        for name, table in left_out.items()
        for run, measured, *band in table.loc[
            table["suspect"], ["measured", "predicted", "lower", "upper"]
        ].itertuples()
    ]
    if rows:
        print()
        print_table(["suspect run", "output", "measured", "the other runs give"], rows[:SHOWN_RESULTS])
        print("Check each for a typing or sensor fault. Correct or empty its cell, or write 'excluded' under `status`.")
