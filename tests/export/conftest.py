"""Real models, and models whose predictions are closed forms, which no change to a method can move."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

from similitude import Family
from similitude.methods.interface import NO_LIMITS, Band


@dataclass(frozen=True)
class Formula:
    """Stands in for a method's fit. `band` takes the inputs, in the unit box, to the value and its two gaps."""

    band: object

    def predict(self, x, level, noise):
        value, below, above = np.broadcast_arrays(*self.band(*x.T))
        return Band(value, value - below, value + above)

    def unclipped(self):
        return self, NO_LIMITS


@pytest.fixture(scope="session")
def model_with():
    def build(ranges, bands, units=None, runs=None):
        random = np.random.default_rng(0)
        columns = {
            name: np.resize(ends, 12) if isinstance(ends[0], str) else random.uniform(*ends, 12)
            for name, ends in (ranges | dict.fromkeys(bands, (1, 2))).items()
        }
        family = Family.fit(pd.DataFrame(columns), inputs=list(ranges), outputs=list(bands), ranges=ranges, units=units)
        model = family.migrate(runs)
        swapped = replace(model, surrogates=tuple(map(Formula, bands.values())))
        swapped.__dict__["hash"] = model.hash  # a formula cannot be saved, and so has none
        return swapped

    return build


@pytest.fixture(scope="session")
def hostile(model_with):
    """Names that would end a comment or a string, start a formula, or collide; and every link and kind of gap."""
    ranges = {
        'p*/ "??/" /* \\': (0.5, 500.0),
        "=1+1 'fuel' <b>&amp;": ["*/ H2", "=C2H4", "φ'\\"],
        "end": (-1.0, 2.0),
        "END": (3.0, 3.0),
    }

    def delay(p, a, b, c, x, fixed):
        y = (1 + 999 * p) ** -1.2 * np.exp(x + b)
        return y, y * (1 - np.exp(-0.2)), y * (np.exp(0.2) - 1)

    def temperature(p, a, b, c, x, fixed):
        gap = np.sqrt(1 + 400 * (x - 0.3) ** 2)
        return 280 + 40 * np.sin(3 * x) + 10 * c - 20 * p, gap, 2 * gap

    def force(p, a, b, c, x, fixed):
        return x - 0.5 + 0.2 * a, 0.05, 0.05

    def drag(p, a, b, c, x, fixed):
        y = -np.exp(3 * x + a)
        return y, -y * (np.exp(0.2) - 1), -y * (1 - np.exp(-0.1))

    bands = {'"""); import os #\n%{ τ': delay, "outside": temperature, "time": force, "drag": drag}
    return model_with(ranges, bands, units={"outside": "°C", "end": "m/s */", "time": "N"})


@pytest.fixture(scope="session")
def probes():
    def draw(model, count=300):
        random = np.random.default_rng(7)
        return pd.DataFrame(
            {
                v.name: random.choice(v.levels, count) if v.levels else random.uniform(v.low, v.high, count)
                for v in model.schema.inputs
            }
        )

    return draw


@pytest.fixture(scope="session")
def deviation_of():
    def measure(model, points, value, lower, upper):
        """Each array has a column for each output. The answer is the largest share of the interval's width."""
        truth = model.predict(points)
        true = [truth[[name + end for name in model.outputs]].to_numpy() for end in ("", "_lower", "_upper")]
        return np.max(np.abs(np.array([value, lower, upper]) - true) / (true[2] - true[1]))

    return measure
