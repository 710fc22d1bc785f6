"""What every export says about itself: its origin, its inputs and outputs, and its deviation."""

from collections.abc import Sequence

from similitude import __version__
from similitude.export.deviation import CHECKS, Deviation
from similitude.export.domain import Domain
from similitude.export.quoting import printable
from similitude.schema import Variable

SIGNATURE = "Exported by similitude"


def titled(name: str, unit: str) -> str:
    return f"{name} [{unit}]" if unit else name


def describe(variable: Variable) -> str:
    levels = ", ".join(f"{number} = {level}" for number, level in enumerate(variable.levels, 1))
    return f"{titled(variable.name, variable.unit)}: {levels or f'{variable.low!r} to {variable.high!r}'}"


def label(domain: Domain, deviations: Sequence[Deviation], allowed: float) -> list[str]:
    """Lines of printable text."""
    model = domain.model
    units = {variable.name: variable.unit for variable in model.schema.configuration}
    settings = ", ".join(f"{titled(name, units[name])} = {value}" for name, value in model.configuration.items())
    held = "the next measurement" if domain.noise else "the noise-free curve"
    lines = [
        f"{SIGNATURE} {__version__} from a {model.method} model of {len(model.labels)} runs.",
        f"Model: {model.hash}",
        *([f"Configuration: {settings}"] if settings else []),
        f"The bounds hold {held} with {100 * domain.level:g} % probability.",
        "",
        "Inputs, in order, and where they are valid:",
        *(f"  {k}. {describe(variable)}" for k, variable in enumerate(domain.inputs, 1)),
        "",
        f"Outputs, in order, and their largest deviation from the model at {CHECKS:,} fresh points:",
        *(
            f"  {k}. {titled(each.output, each.unit)}: {100 * each.largest:.3g} % of the interval's width"
            + (f", which is MORE than the {100 * allowed:g} % allowed" if each.largest > allowed else "")
            for k, each in enumerate(deviations, 1)
        ),
    ]
    return [printable(line) for line in lines]
