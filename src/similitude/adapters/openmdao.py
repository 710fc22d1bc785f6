"""A model as an OpenMDAO component. Needs the extra `similitude[openmdao]`."""

import re
from typing import Any

import numpy as np
import pandas as pd
from openmdao.api import ExplicitComponent

from similitude.columns import label
from similitude.errors import DataError, SettingError, did_you_mean
from similitude.export.quoting import distinct, identifier
from similitude.model import Model
from similitude.units import same_unit

# OpenMDAO runs a unit's text as Python, and reads C as coulombs, so it is only ever given these spellings.
UNITS = """
    m mm cm km um inch ft m**2 cm**2 mm**2 inch**2 ft**2 m**3 L ft**3 s ms us min h kg g lbm K degC degF degR deg rad
    Pa hPa kPa MPa GPa bar mbar atm psi psf N kN lbf N*m kN*m ft*lbf J kJ MJ W kW MW hp V mV kV A mA Hz kHz rpm rad/s
    m/s km/h ft/s knot m/s**2 kg/s g/s kg/h lbm/s lbm/h m**3/s m**3/h L/s L/min kg/m**3 J/kg kJ/kg MJ/kg W/m**2
    kW/m**2 percent
""".split()  # noqa: SIM905


class ModelComponent(ExplicitComponent):  # type: ignore[misc]
    """The model's inputs and outputs under their own names, with its gradient as the partial derivatives.

    Options:
        model: The `Model`.
        vec_size: How many points are evaluated at once.
        units: By the model's names, OpenMDAO's spelling of units that are not recognised.

    A category is a discrete input, shared by all the points. `names` maps the model's names to the component's.
    """

    def initialize(self) -> None:
        self.options.declare("model", types=Model, recordable=False)
        self.options.declare("vec_size", default=1, types=int, lower=1)
        self.options.declare("units", default={}, types=dict)

    @property
    def names(self) -> dict[str, str]:
        """A name that OpenMDAO cannot take, such as `p.total`, becomes one that it can."""
        model: Model = self.options["model"]
        names = model.inputs + model.outputs
        usable = [name for name in names if re.fullmatch(r"[\w:]+", name)]
        others = [name for name in names if name not in usable]
        return {name: name for name in usable} | dict(
            zip(others, distinct(map(identifier, others), usable), strict=True)
        )

    def setup(self) -> None:
        schema, size, names = self.options["model"].schema, self.options["vec_size"], self.names
        if unknown := [name for name in self.options["units"] if name not in names]:
            raise SettingError(
                f"A unit is given for {unknown[0]!r}, which the model lacks. {did_you_mean(unknown[0], names)}"
            )
        self._names = names
        for variable in schema.inputs:
            if variable.levels:
                self.add_discrete_input(names[variable.name], variable.levels[0])
            else:
                middle = np.full(size, (variable.low + variable.high) / 2)
                self.add_input(names[variable.name], middle, **self._described(variable.name, variable.unit))
        for output in schema.outputs:
            self.add_output(names[output.name], np.ones(size), **self._described(output.name, output.unit))

    def setup_partials(self) -> None:
        """Each point depends on its own inputs alone."""
        diagonal = np.arange(self.options["vec_size"])
        if not self.options["model"].schema.categorical.all():
            self.declare_partials("*", "*", rows=diagonal, cols=diagonal)

    def compute(self, inputs: Any, outputs: Any, discrete_inputs: Any = None, discrete_outputs: Any = None) -> None:
        model: Model = self.options["model"]
        points = np.empty((self.options["vec_size"], len(model.inputs)))
        for k, (variable, given) in enumerate(
            zip(model.schema.inputs, self._given(inputs, discrete_inputs), strict=True)
        ):
            if variable.levels and given not in variable.levels:
                raise DataError(f"{variable.name!r} has no level {given!r}. {did_you_mean(given, variable.levels)}")
            points[:, k] = variable.levels.index(given) if variable.levels else given
        for name, values in zip(model.outputs, model.evaluate(points).T, strict=True):
            outputs[self._names[name]] = values

    def compute_partials(self, inputs: Any, partials: Any, discrete_inputs: Any = None) -> None:
        model: Model = self.options["model"]
        points = dict(zip(model.inputs, self._given(inputs, discrete_inputs), strict=True))
        gradient = model.gradient(pd.DataFrame(points, index=range(self.options["vec_size"])))
        for (output, variable), slopes in zip(gradient.columns.to_numpy(), gradient.to_numpy().T, strict=True):
            partials[self._names[output], self._names[variable]] = slopes

    def _given(self, inputs: Any, discrete_inputs: Any) -> list[Any]:
        return [
            label(discrete_inputs[self._names[v.name]]) if v.levels else inputs[self._names[v.name]]
            for v in self.options["model"].schema.inputs
        ]

    def _described(self, name: str, unit: str) -> dict[str, str | None]:
        """A gauge pressure matches none of the spellings, so OpenMDAO never converts it as an absolute one."""
        known = next((each for each in UNITS if same_unit(unit, each) or same_unit(unit, f"{each} abs")), None)
        return {"units": self.options["units"].get(name, known), "desc": f"{name} [{unit}]" if unit else name}
