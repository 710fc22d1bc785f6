"""`similitude report`."""

from pathlib import Path

from similitude.cli.console import StudyFolder


def report(folder: StudyFolder = Path(".")) -> None:
    """Write report.html: whether to trust the model, and why."""
    from similitude.report import write_report
    from similitude.study import Study

    print(f"Wrote {write_report(Study.open(folder))}")
