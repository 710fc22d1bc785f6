"""Fill the templates. Every value is escaped, so users' names stay text."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from similitude.campaign.accuracy import count_of
from similitude.plots.axis import digits_for, interval, number
from similitude.plots.chart import legend
from similitude.report import sliders, svg


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


@cache
def _environment() -> Environment:
    loader = PackageLoader("similitude.report")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, lstrip_blocks=True)
    environment.globals |= {"svg": svg, "sliders": sliders, "legend_of": legend, "zip": zip}
    environment.globals |= {"digits_for": digits_for, "interval": interval}
    environment.filters |= {"number": number, "kind": lambda mark: type(mark).__name__.lower(), "counted": count_of}
    return environment
