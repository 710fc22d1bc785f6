import runpy
from pathlib import Path

import numpy as np
import openmdao.api as om
import pandas as pd
import pytest
from openmdao.utils.assert_utils import assert_check_partials
from openmdao.utils.units import convert_units, is_compatible
from scipy.optimize import minimize

from similitude import Family, SimilitudeError
from similitude.adapters.openmdao import UNITS, ModelComponent
from similitude.combustor import duct
from similitude.units import convert


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # OpenMDAO writes beside itself


@pytest.fixture(scope="module", params=["bayesian", "staged"])
def model(request):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"rig": np.repeat([1, 2, 3], 30), "p.in": random.uniform(100, 300, 90), "fuel": ["a", "b"] * 45}
    )
    table["p_in"] = random.uniform(10, 50, 90)
    table["thrust"] = table["p.in"] ** 0.7 * (table.rig + (table.fuel == "b")) * random.normal(1, 0.003, 90)
    table["wall"] = np.sin(table["p_in"] / 20) + table["p.in"] / 200 + random.normal(table.rig, 0.003)
    units = {"p.in": "kPa", "p_in": "C", "thrust": "lbf", "wall": "psig"}
    roles = {"inputs": ["p.in", "fuel", "p_in"], "outputs": ["thrust", "wall"], "process": "rig"}
    return Family.fit(table[:60], **roles, units=units, method=request.param).migrate(table[60:68])


def problem_with(**options):
    problem = om.Problem(reports=False)
    problem.model.add_subsystem("rig", ModelComponent(**options), promotes=["*"])
    return problem.setup()


def test_values_units_and_partials(model):
    problem = problem_with(model=model, vec_size=3)
    problem.set_val("p_in_2", [1.2, 2.0, 2.9], units="bar")
    problem.set_val("p_in", [293.15, 300.15, 313.15], units="K")
    problem.set_val("fuel", "b")
    problem.run_model()
    expected = model.predict({"p.in": [120, 200, 290], "fuel": "b", "p_in": [20, 27, 40]})
    np.testing.assert_allclose(problem.get_val("thrust", units="N"), 4.44822162 * expected.thrust, rtol=1e-6)
    np.testing.assert_allclose(problem["wall"], expected.wall, rtol=1e-6)
    assert problem.model.rig.get_io_metadata("output")["wall"]["units"] is None  # gauge
    assert_check_partials(problem.check_partials(out_stream=None, form="central", step=1e-3), atol=1e-6, rtol=1e-4)


def test_an_unknown_level_is_named(model):
    problem = problem_with(model=model)
    problem.set_val("fuel", "c")
    with pytest.raises(SimilitudeError, match="no level 'c'"):
        problem.run_model()


def test_both_libraries_mean_the_same_by_each_unit():
    for unit in UNITS:
        like = next(other for other in UNITS if is_compatible(unit, other))
        assert convert_units(7.0, unit, like) == pytest.approx(convert(7.0, unit, like), rel=1e-5), unit


def test_the_example_finds_the_true_optimum():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "optimise_design.py"))

    def margins(x):
        return duct({"phi": x[0], "mach": x[1]}, area_ratio=2.0)[["recovery", "exit_mach"]].to_numpy()[0] - [0.3, 2.2]

    limits = {"type": "ineq", "fun": margins}
    truth = minimize(lambda x: -x[0], [0.2, 3.2], bounds=[(0.1, 0.5), (2.8, 3.7)], constraints=limits)
    assert example["result"].success
    np.testing.assert_allclose(example["best"].iloc[0], truth.x, rtol=0.03)
