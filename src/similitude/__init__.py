"""Model a new rig from its relatives and a handful of runs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from similitude.errors import SimilitudeError as SimilitudeError
    from similitude.family import Family as Family
    from similitude.model import Model as Model
    from similitude.model_file import load as load
    from similitude.study import Study as Study
    from similitude.tables import read_table as read_table

__version__ = "0.1.0"

# Imported on first use, so that `similitude --help` does not wait for pandas.
_HOMES = {
    "Family": "family",
    "Model": "model",
    "SimilitudeError": "errors",
    "Study": "study",
    "load": "model_file",
    "read_table": "tables",
}
__all__ = ["Family", "Model", "SimilitudeError", "Study", "load", "read_table"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'similitude' has no attribute {name!r}")
    return getattr(import_module(f"similitude.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
