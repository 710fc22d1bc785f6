"""The migration methods. They see arrays of one output only: names, units and files stop above them."""

from importlib import import_module
from typing import cast

from similitude.errors import SettingError, did_you_mean
from similitude.methods.interface import Method

NAMES = ("bayesian", "staged")


def method_named(name: str) -> Method:
    if name not in NAMES:
        raise SettingError(f"There is no method {name!r}. {did_you_mean(name, NAMES)}")
    return cast(Method, import_module(f"similitude.methods.{name}"))
