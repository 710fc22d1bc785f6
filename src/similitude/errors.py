"""The errors that bad input raises. Each message names the place and the remedy, in one line."""

from collections.abc import Iterable
from difflib import get_close_matches


class SimilitudeError(ValueError):
    """Anything that the user can put right."""


class DataError(SimilitudeError):
    """A table, column or value that cannot be used."""


class UnitError(SimilitudeError):
    """A unit that is unknown, or that does not fit its column."""


class SettingError(SimilitudeError):
    """An argument, option or study setting that cannot be used."""


class ModelFileError(SimilitudeError):
    """A model file that is damaged, or newer than this package."""


def did_you_mean(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    names = {str(item).casefold(): str(item) for item in known}
    if close := get_close_matches(str(name).casefold(), names, n=1):
        return f"Did you mean {names[close[0]]!r}?"
    return f"Choose from {listed(map(repr, names.values()), 12)}." if names else "There are none to choose from."


def listed(items: Iterable[object], most: int = 6) -> str:
    texts = [str(item) for item in items]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")
