"""Gather what a study's report says, and write it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from os import PathLike
from pathlib import Path

import tomlkit

from similitude import __version__, plots
from similitude.atomic import write_text
from similitude.campaign import studies
from similitude.campaign.appraisal import Appraisal
from similitude.errors import SettingError, did_you_mean
from similitude.model import Model
from similitude.parallel import Progress, run_all
from similitude.plots.subject import Subject
from similitude.report.chapter import Chapter
from similitude.report.rendering import render
from similitude.report.set_aside import set_aside
from similitude.report.verdict import Verdict
from similitude.study import Study

FILE_NAME = "report.html"
FIGURES = "figures"
FIGURE_FORMATS = ("svg", "pdf", "png")
MOST_CHAPTERS = 20
SLIDER_BUDGET = 60_000  # predictions, shared between the outputs


@dataclass(frozen=True, eq=False)
class Report:
    study: Study
    model: Model
    origin: str  # which model this is
    cautions: list[str]
    verdict: Verdict
    chapters: list[Chapter]

    @classmethod
    def of(
        cls,
        study: Study,
        outputs: Sequence[str] = (),
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> "Report":
        if unknown := [name for name in outputs if name not in study.outputs]:
            raise SettingError(f"The study has no output {unknown[0]!r}. {did_you_mean(unknown[0], study.outputs)}")
        saved = studies.previous_model(study)
        model, origin, cautions = _judged(study, saved)
        family = study.family(reuse=saved, workers=workers, progress=progress)
        model = model or study.model(family, workers=workers, progress=progress)
        verdict = Verdict.of(appraisal := Appraisal.of(study, model, workers, progress))
        chosen = outputs or [each.name for each in verdict.worst_first[:MOST_CHAPTERS]]
        names = [name for name in model.outputs if name in chosen]
        unseen, budget = studies.checks(study, model), SLIDER_BUDGET // len(names)
        subjects = {name: Subject(appraisal.models[name], study.tolerances.get(name), study.allowed) for name in names}
        jobs = [(subject, family.only(name), study, unseen, budget) for name, subject in subjects.items()]
        return cls(study, model, origin, cautions, verdict, run_all(Chapter.of, jobs, workers, progress))

    def html(self) -> str:
        study = self.study
        settings = study.settings.model_dump(mode="json", exclude_defaults=True)
        for entry in (*settings["files"], *settings.get("new", {}).get("files", ())):
            entry |= entry.pop("reading", {})  # as study.toml has them
        return render(
            "report.html",
            **vars(self),
            anchors={chapter.subject.output.name: f"output-{k}" for k, chapter in enumerate(self.chapters, 1)},
            rows=study.existing[study.settings.process].value_counts().to_dict(),
            set_aside=set_aside(study, self.model, [each.left_out for each in self.verdict.judgements]),
            settings=tomlkit.dumps(settings),
            version=__version__,
            today=date.today(),
        )

    def write_figures(self, folder: Path, suffix: str, progress: Progress | None = None) -> None:
        """Named like 1-recovery-parity.svg. The number is the output's place, and keeps similar names apart."""
        from similitude.plots.drawing import draw

        jobs = []
        for chapter in self.chapters:
            name = chapter.subject.output.name
            words = [str(self.model.outputs.index(name) + 1), *re.findall(r"\w+", name[:40])]
            jobs += [(charts, folder / f"{'-'.join(words)}-{kind}.{suffix}") for kind, charts in chapter.charts.items()]
        run_all(lambda charts, path: plots.save(draw(charts), path), jobs, 1, progress)


def write_report(
    study: Study | str | PathLike[str],
    path: str | PathLike[str] | None = None,
    *,
    outputs: Sequence[str] = (),
    figures: str | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Path:
    """Write the report of a study, and return its path.

    Args:
        study: The study, or its folder.
        path: The default is report.html in the study.
        outputs: Those to show in full. The verdict covers all. The default is the 20 that stand worst.
        figures: "svg", "pdf" or "png", to write every plot into the folder `figures` beside the report as well.
    """
    study = study if isinstance(study, Study) else Study.open(study)
    target = study.folder / FILE_NAME if path is None else Path(path)
    if target.suffix.lower() not in (".html", ".htm"):
        raise SettingError(f"The report is a web page, and would replace {target}. Give a name that ends in .html.")
    study.check_output(target)
    if figures is not None and figures not in FIGURE_FORMATS:
        raise SettingError(f"Figures cannot be written as {figures!r}. {did_you_mean(figures, FIGURE_FORMATS)}")
    report = Report.of(study, [outputs] if isinstance(outputs, str) else outputs, workers, progress)
    write_text(target, report.html())
    if figures:
        report.write_figures(target.parent / FIGURES, figures, progress)
    return target


def _judged(study: Study, saved: Model | None) -> tuple[Model | None, str, list[str]]:
    """The saved model if it is the one to judge, where the report's model comes from, and any caution about that."""
    name, afresh = study.model_path.name, "Fitted for this report, and not saved"
    if not study.model_path.is_file():
        return None, afresh, []
    if saved is None:
        return None, afresh, [f"{name} cannot be read, so this report is of a fresh fit. Run `similitude fit`."]
    frozen = studies.is_frozen(study, saved)
    if not study.is_stale(saved):
        return saved, f"{name}, frozen" if frozen else name, []
    if frozen and not studies.column_mismatch(study, saved, study.ranges):
        return saved, f"{name}, frozen", ["The data or settings have changed since this model was frozen."]
    return None, afresh, [f"This report is of a fresh fit, since {name} is out of date. Run `similitude fit`."]
