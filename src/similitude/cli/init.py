"""similitude init"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from similitude.cli.console import print_table
from similitude.cli.reading import Reading, pairs, reader_settings
from similitude.errors import SettingError, listed

if TYPE_CHECKING:
    from similitude.study import Study
    from similitude.study.draft import Draft


def init(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="The tables of the existing processes.")],
    study: Annotated[Path, typer.Option(metavar="FOLDER", help="Where to write study.toml.")] = Path(),
    inputs: Annotated[list[str] | None, typer.Option(metavar="A,B", help="The columns that are set in a run.")] = None,
    outputs: Annotated[list[str] | None, typer.Option(metavar="A,B", help="The columns to predict.")] = None,
    process: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="What tells the processes apart: a column, file, sheet, zone or file/sheet."
        ),
    ] = None,
    configuration: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B=2", help="The columns fixed for each process, with the new one's values; '' for none."
        ),
    ] = None,
    new: Annotated[
        str | None, typer.Option(metavar="NAME", help="The new process. If the tables have it, its rows are the runs.")
    ] = None,
    learn_from: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Fit only N of those rows, and keep the rest for verify.")
    ] = None,
    runs: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="A table of the new process's runs.")] = None,
    method: Annotated[str, typer.Option(metavar="NAME", help="bayesian or staged.")] = "bayesian",
    tolerance: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Such as '2%' for all outputs, or 'thrust=5 N' for one.")
    ] = None,
    unit: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=UNIT", help="A column's unit, in the files that give none.")
    ] = None,
    read: Reading = None,
) -> None:
    """Look at the tables and write study.toml.

    It shows what it read and what it guessed; each option replaces one guess. The tables are left as they are, and
    so is a study.toml that already exists.
    """
    from similitude.study.draft import Choices
    from similitude.study.start import start

    if missing := [path for path in [*files, *(runs or ())] if not path.is_file()]:
        hint = " Part the names after an option with commas, not spaces." if inputs or outputs or configuration else ""
        raise SettingError(f"There is no file {missing[0]}. Name the tables themselves.{hint}")
    choices = Choices(
        inputs=inputs,
        outputs=outputs,
        configuration=configuration,
        process=process,
        new=new,
        learn_from=learn_from,
        runs=runs or (),
        method=method,
        tolerances=tolerance or (),
        units=dict(pairs(unit, "--unit")),
        reading=reader_settings(read),
    )
    draft, opened = start(files, study, choices)
    _show_files(draft)
    _show_columns(draft, opened)
    _show_processes(opened)
    for note in opened.notes:
        print("note:", note)
    place = "" if study == Path() else f" {study}"
    step = f"`similitude fit{place}`" if len(opened.runs) else f"`similitude rehearse{place}` or `plan`"
    print(f"Wrote {study / 'study.toml'}. Check it, above all each input's range. Then run {step}.")


def _show_files(draft: "Draft") -> None:
    for path, sheet in draft.sheets:
        place = f"{path}, {sheet.kind} {sheet.name!r}" if sheet.name else path
        print(f"Read {place}: {len(sheet.frame):,} rows, {len(sheet.frame.columns)} columns.", *sheet.notes)
    print()


def _show_columns(draft: "Draft", study: "Study") -> None:
    settings = study.settings
    roles = {"configuration": list(settings.configuration), "input": study.inputs, "output": study.outputs}
    sources = dict.fromkeys(entry.process_from or "column" for entry in settings.files)
    lines = [[settings.process, "process", "", "from the " + " or ".join(sources)]]
    for role, names in roles.items():
        for name in names:
            cells = study.existing[name].dropna()
            values = (
                listed(sorted(cells.unique())) if cells.dtype == object else f"{cells.min():.5g} to {cells.max():.5g}"
            )
            lines.append([name, role, study.units.get(name, ""), values])
    lines += [[name, "not used", "", why] for name, why in draft.unused.items()]
    print_table(["column", "role", "unit", "values"], lines)
    print()


def _show_processes(study: "Study") -> None:
    counts = study.existing[study.settings.process].value_counts(sort=False)
    print(
        f"Existing processes ({len(counts)}):", listed((f"{name} ({rows:,} rows)" for name, rows in counts.items()), 12)
    )
    kept = f", and {len(study.verification):,} kept for verification" if len(study.verification) else ""
    print(f"New process: {study.settings.new.name}, with {len(study.runs):,} runs{kept}.")
