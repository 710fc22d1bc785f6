"""The migration methods. They see arrays of one output only: names, units and files stop above them."""

import json
from collections.abc import Mapping
from dataclasses import asdict, fields
from importlib import import_module
from typing import Any, cast

from similitude.errors import SettingError, did_you_mean
from similitude.methods.interface import Method

NAMES = ("bayesian", "staged")


def method_named(name: str) -> Method:
    if name not in NAMES:
        raise SettingError(f"There is no method {name!r}. {did_you_mean(name, NAMES)}")
    return cast(Method, import_module(f"similitude.methods.{name}"))


def options_for(method: str, given: Mapping[str, Any]) -> Any:
    options = method_named(method).Options
    known = [option.name for option in fields(options)]
    if unknown := [name for name in given if name not in known]:
        raise SettingError(f"The {method} method has no option {unknown[0]!r}. {did_you_mean(unknown[0], known)}")
    return options(**given)


def options_text(options: Any) -> str:
    return json.dumps(asdict(options), default=float)
