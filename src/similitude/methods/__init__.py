"""The migration methods. They see arrays of one output only: names, units and files stop above them."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, fields
from functools import cache
from importlib import import_module
from importlib.resources import files
from typing import Any, cast

from similitude import __version__
from similitude.errors import SettingError, did_you_mean
from similitude.methods.interface import Method

NAMES = ("bayesian", "staged")


def method_named(name: str) -> Method:
    if name not in NAMES:
        raise SettingError(f"There is no method {name!r}. {did_you_mean(name, NAMES)}")
    return cast(Method, import_module(f"similitude.methods.{name}"))


@cache
def revision(name: str) -> str:
    """A hash of the release and the method's files. While it holds, the same data gives the same fit."""
    parts = sorted((part for part in files(f"{__name__}.{name}").iterdir() if part.is_file()), key=str)
    return hashlib.sha256(b"".join([__version__.encode(), *(part.read_bytes() for part in parts)])).hexdigest()


def options_for(method: str, given: Mapping[str, Any]) -> Any:
    options = method_named(method).Options
    known = [option.name for option in fields(options)]
    if unknown := [name for name in given if name not in known]:
        raise SettingError(f"The {method} method has no option {unknown[0]!r}. {did_you_mean(unknown[0], known)}")
    return options(**given)


def options_text(options: Any) -> str:
    return json.dumps(asdict(options), default=float)
