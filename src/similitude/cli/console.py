"""What the commands share: the study argument, tables and progress bars."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread
from typing import Annotated, Any

import typer

PATIENCE = 0.7  # seconds before a bar appears, so that quick work neither flickers nor waits for Rich

StudyFolder = Annotated[Path, typer.Argument(metavar="[STUDY]", help="The study folder.")]
Workers = Annotated[int, typer.Option(help="Processes to work in: -1 for one on each core, 0 for as many as pay.")]


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned plain text, so that nothing is cut at the terminal's edge and users' names are never markup."""
    lines = [list(header), *([f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a `progress` callback. Work that lasts gets a bar on standard error, if that is a terminal."""
    state: dict[str, Any] = {}
    finished = Event()
    painter = Thread(target=_draw, args=(title, state, finished))
    painter.start()
    try:
        yield lambda done, total: state.update(completed=done, total=total)
    finally:
        finished.set()
        painter.join()


def _draw(title: str, state: dict[str, Any], finished: Event) -> None:
    if not sys.stderr.isatty() or finished.wait(PATIENCE):
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task(title, total=None)
        while not finished.wait(0.1):
            bar.update(task, refresh=True, **state)
