import numpy as np
import pandas as pd
import pytest

from similitude import Family


def fans(size, count, seed):
    generator = np.random.default_rng(seed)
    speed, angle, blade = (
        generator.uniform(1, 3, count),
        generator.uniform(10, 40, count),
        np.resize(["thin", "thick"], count),
    )
    thrust = size * speed**2 * np.sin(np.radians(2 * angle)) * np.where(blade == "thin", 1, 1.2)
    return pd.DataFrame(
        {"speed": speed, "angle": angle, "blade": blade, "thrust": thrust, "heat": 20 + size * speed**2}
    )


@pytest.fixture(scope="session")
def existing():
    parts = [fans(size, 24, k).assign(fan=f"fan {k}", size=size) for k, size in enumerate((1.0, 1.5, 2.5))]
    return pd.concat(parts, ignore_index=True)


@pytest.fixture(scope="session")
def roles():
    return {
        "inputs": ["speed", "angle", "blade"],
        "outputs": ["thrust", "heat"],
        "process": "fan",
        "configuration": ["size"],
        "units": {"thrust": "N", "heat": "degC", "angle": "deg"},
    }


@pytest.fixture(scope="session", params=["bayesian", "staged"])
def family(request, existing, roles):
    return Family.fit(existing, **roles, method=request.param)


@pytest.fixture
def runs():
    return fans(2.0, 8, 7)


@pytest.fixture
def points():
    return fans(2.0, 40, 8).set_axis(range(100, 140))


@pytest.fixture
def model(family, runs):
    return family.migrate(runs, configuration={"size": 2.0})
