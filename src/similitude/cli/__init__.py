"""The command line. Each command has a module, which imports nothing heavy until it runs."""

import atexit
import gc
import sys
from importlib import import_module

import typer

from similitude import __version__
from similitude.errors import SimilitudeError

COMMANDS = ("demo", "init", "rehearse", "plan", "fit", "predict", "verify", "loop", "report", "export")
BAD_INPUT = 2


def build() -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_root)
    for name in COMMANDS:
        app.command(name)(getattr(import_module(f"similitude.cli.{name}"), name))
    return app


def main() -> None:
    _calm_collector()
    try:
        build()(prog_name="similitude")
    except SimilitudeError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")


def _calm_collector() -> None:
    """Sweeping all that was imported, again and again and once more at exit, would take a fifth of a short command."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def _fail(message: str) -> None:
    print("error:", " ".join(message.splitlines()), file=sys.stderr)
    sys.exit(BAD_INPUT)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"similitude {__version__}")
        raise typer.Exit


def _root(
    version: bool = typer.Option(False, "--version", callback=_show_version, is_eager=True, help="Show the version."),
) -> None:
    """Model a new rig from its relatives and a handful of runs.

    Try `demo` first. A campaign goes: init, rehearse, then plan and fit each day, then verify, report and export.
    """
