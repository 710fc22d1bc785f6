"""The portable form as source code. A template for each language holds its one small evaluator."""

import keyword
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from similitude.errors import SettingError
from similitude.export import quoting
from similitude.export.curve import Curve
from similitude.export.form import Form, features

# MATLAB's keywords and Octave's further ones, then what the function calls, which a file of that name would hide.
MATLAB_RESERVED = """
    break case catch classdef continue else elseif end for function global if otherwise parfor persistent return spmd
    switch try while do until endfor endfunction endif endswitch endwhile unwind_protect
    any cell curve curves double error exp expm1 false isempty isnumeric isreal isvector log1p max min NaN nargin
    native2unicode ndims numel nargout polyval round size sqrt strcmp struct sum uint8 warning zeros
""".split()  # noqa: SIM905


def render(template: str, form: Form, label: Sequence[str], name: str, **more: Any) -> str:
    curves = list(dict.fromkeys(curve for band in form.bands for curve in band.curves))  # even gaps share a curve
    domain = form.domain
    columns = {"inputs": domain.inputs, "outputs": domain.model.schema.outputs, "features": features(domain)}
    page = _environment().get_template(template)
    return page.render(name=name, label=label, bands=form.bands, curves=curves, **columns, **more)


def check_matlab_name(path: Path) -> None:
    """MATLAB calls a function by the name of its file."""
    name = path.stem
    if not (name.isascii() and name.isidentifier() and name[0] != "_" and len(name) <= 63) or name in MATLAB_RESERVED:
        usable = quoting.distinct([quoting.identifier(name)], MATLAB_RESERVED)[0]
        raise SettingError(f"MATLAB cannot call a function in a file named {path.name!r}. Name it {usable}.m.")


def check_python_name(path: Path) -> None:
    """Python imports a module by the name of its file, which must not be that of NumPy or of one that NumPy needs."""
    name, taken = path.stem, {*keyword.kwlist, *sys.stdlib_module_names, "numpy"}
    if not name.isidentifier() or name in taken or path.suffix != ".py":
        usable = quoting.distinct([quoting.identifier(name)], taken)[0]
        raise SettingError(f"Python cannot import a model from a file named {path.name!r}. Name it {usable}.py.")


def _numbers(values: Iterable[float]) -> str:
    """The shortest digits that read back exactly, which all three languages spell alike."""
    return ", ".join(repr(float(value)) for value in values)


def _terms(curve: Curve) -> list[str]:
    """A row for each centre: its weight, then its place."""
    return [_numbers(row) for row in np.column_stack([curve.weights, curve.centres]).tolist()]


def _constants(names: Iterable[str]) -> list[str]:
    return quoting.distinct(quoting.identifier(name).upper() for name in names)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("similitude.export"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "numbers": _numbers,
        "terms": _terms,
        "constants": _constants,
        "distinct": quoting.distinct,
        "c_comment": quoting.c_comment,
        "c_string": quoting.c_string,
        "matlab_string": quoting.matlab_string,
        "python_string": ascii,
    }
    return environment
