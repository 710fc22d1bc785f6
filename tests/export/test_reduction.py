"""The portable form follows models that are hard to follow, and owns up when it does not."""

import runpy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from similitude import Family, SimilitudeError
from similitude.export import DeviationWarning, curve, export_model, form, quoting, search
from similitude.export.shape import Likelihood, Shape


@pytest.fixture
def judged(probes, deviation_of, tmp_path):
    def export(model, points=None, **options):
        done = export_model(model, "python", tmp_path / "rig.py", **options)
        points = probes(model, 2000) if points is None else points
        answers = pd.DataFrame(runpy.run_path(str(done.path))["predict"](points))
        bands = (answers[[name + end for name in model.outputs]] for end in ("", "_lower", "_upper"))
        return done, deviation_of(model, points, *bands), answers

    return export


@pytest.mark.parametrize("method", ["bayesian", "staged"])
def test_both_methods_are_followed(judged, probes, method):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"rig": np.repeat([1, 2, 3, 4], 30), "x": random.uniform(0, 1, 120), "fuel": ["a", "b"] * 60})
    table["y"] = (2 + np.sin(4 * table.x + table.rig / 5) + (table.fuel == "b")) * random.normal(table.rig, 0.005)
    family = Family.fit(table[table.rig < 4], inputs=["x", "fuel"], outputs=["y"], process="rig", method=method)
    runs = table[table.rig == 4].head(6)
    model = family.migrate(runs)
    done, found, _ = judged(model, pd.concat([probes(model), runs], ignore_index=True))
    assert done.met
    assert found < 0.1


def test_an_interval_of_a_twentieth_of_a_per_cent_in_eight_inputs(model_with, judged):
    def band(*x):
        y = np.exp(x[0] + 0.3 * x[1] * x[2]) * (2 + x[3] - 0.5 * x[4]) / (1 + 0.2 * x[5]) + 0.05 * x[6]
        return y, 3.5e-4, 3.5e-4  # the standard deviation of y is 1.4

    done, found, _ = judged(model_with({f"x{k}": (0, 1) for k in range(8)}, {"y": band}))
    assert done.met
    assert found < 0.1


def test_inputs_and_outputs_that_span_decades(model_with, judged):
    def band(t, z):
        y = 1e-9 * (1 + 1e6 * t) ** (1 + 0.2 * z)
        return y, 0.001 * y, 0.001 * y

    points = pd.DataFrame({"x": np.geomspace(1e-3, 1e3, 999), "z": np.resize([0, 0.37, 1], 999)})
    _, found, answers = judged(model_with({"x": (1e-3, 1e3), "z": (0, 1)}, {"y": band}), points)
    assert found < 0.1
    assert (answers["y_lower"] > 0).all()


def test_a_lower_bound_that_stops_at_zero_stays_there(model_with, judged):
    _, found, answers = judged(model_with({"x": (0, 1)}, {"y": lambda x: (0.01 + x, np.minimum(0.01 + x, 0.3), 0.3)}))
    assert found < 0.1
    assert answers["y_lower"].min() >= 0


def test_a_constant_without_an_interval_is_exact(model_with, tmp_path):
    model = model_with({"x": (0, 1)}, {"y": lambda x: (5 + 0 * x, 0, 0), "z": lambda x: (0 * x, 0, 0)})
    assert export_model(model, "c", tmp_path / "rig.c").met
    assert export_model(model, "table", tmp_path / "rig.csv").met


def test_a_miss_is_reported_and_written_in_the_file(model_with, judged, monkeypatch):
    monkeypatch.setattr(search, "MOST_CENTRES", 60)
    monkeypatch.setattr(form, "MOST_CENTRES", 60)
    model = model_with({"x": (0, 1)}, {"easy": lambda x: (x, 0.1, 0.1), "hard": lambda x: (np.sin(900 * x), 0.1, 0.1)})
    with pytest.warns(DeviationWarning, match="in 'hard': MORE than the 10 % allowed. Narrow the ranges"):
        done, found, _ = judged(model)
    assert found == pytest.approx(done.deviation, rel=0.1)
    assert done.deviations[0].largest < 0.1
    assert done.path.read_text().count("MORE than") == 1


def test_the_ranges_hold_the_runs_and_can_be_narrowed(model_with, judged):
    model = model_with({"x": (0, 1)}, {"y": lambda x: (x**3, 0.01, 0.01)}, runs={"x": [0.5, 1.2], "y": [1, 2]})
    points = pd.DataFrame({"x": [-0.01, 0.0, 0.3, 1.2, 1.21]})
    assert judged(model, points)[2]["outside"].tolist() == [True, False, False, False, True]
    assert judged(model, points, ranges={"x": (0.2, 0.4)})[2]["outside"].tolist() == [True, True, False, True, True]


def test_a_tighter_deviation_is_met_and_the_same_file_comes_twice(model_with, judged):
    model = model_with({"x": (0, 1)}, {"y": lambda x: (np.tanh(30 * (x - 0.4)), 0.05, 0.05)})
    done, found, _ = judged(model, deviation=0.001)
    first = done.path.read_bytes()
    assert found < 0.001
    assert judged(model, deviation=0.001)[0].path.read_bytes() == first


@pytest.mark.parametrize(
    ("to", "name", "options", "message"),
    [
        ("matlb", "rig.m", {}, "Did you mean 'matlab'"),
        ("xlsx", "rig.xlsx", {}, "is the format 'table'"),
        ("c", "rig.csv", {}, r"End the name with \.c\."),
        ("python", "rig-d 2.py", {}, r"cannot import .* Name it rig_d_2\.py"),
        ("python", "lambda", {}, r"Name it lambda_2\.py"),
        ("python", "random.py", {}, r"Name it random_2\.py"),
        ("python", "rig.PY", {}, r"Name it rig\.py"),
        ("c", "", {}, "is a folder"),
        ("c", "rig", {"deviation": 0}, "The deviation is 0"),
        ("c", "rig", {"level": 95}, "The level is 95"),
        ("c", "rig", {"ranges": {"ends": (0, 1)}}, "no numeric input 'ends'"),
        ("c", "rig", {"ranges": {"end": (1, 0)}}, "The range of 'end'"),
    ],
)
def test_bad_settings_write_nothing(hostile, tmp_path, to, name, options, message):
    with pytest.raises(SimilitudeError, match=message):
        export_model(hostile, to, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("degrees", [(1,), (2,), (4,), (4, 2)])
def test_the_likelihood_gradient_matches_differences(degrees):
    random = np.random.default_rng(0)
    data = (random.random((15, 2)), random.normal(size=15), np.full(15, 0.05))
    point = random.normal(size=4 + 3 * len(degrees))

    def at(vector):
        return Likelihood(Shape(vector, degrees, "plain"), *data)

    differences = approx_fprime(point, lambda vector: at(vector).cost, 1e-7)
    np.testing.assert_allclose(at(point).derivatives()[0], differences, rtol=1e-3, atol=1e-4)


@given(st.lists(st.text(max_size=70) | st.text("*/?\\ aA_2\n", max_size=6), max_size=6))
def test_any_names_become_distinct_identifiers_and_inert_comments(names):
    words = quoting.distinct(map(quoting.identifier, names))
    assert len({word.lower() for word in words}) == len(names)
    assert all(word.isascii() and word.isidentifier() and len(word) < 64 for word in words)
    for comment in map(quoting.c_comment, names):
        assert not any(token in comment for token in ("*/", "/*", "??", "\n", "\r"))
        assert not comment.rstrip().endswith("\\")


def test_a_spike_in_one_corner(model_with, judged):
    def band(x, z):
        gap = 0.02 + 3 * np.exp(-np.hypot(x, z) / 0.02)
        return x + z, gap, gap

    done, found, _ = judged(model_with({"x": (0, 1), "z": (0, 1)}, {"y": band}))
    assert max(done.deviation, found) < 0.1


def test_inputs_that_start_near_zero_are_not_taken_for_logarithms():
    t = np.random.default_rng(0).random((500, 2))
    curls = search.guess_curls(t, np.exp(t[:, 0]) + np.log1p(1e4 * t[:, 1]), np.array([1e4, 1e4]))
    assert curls.tolist() == pytest.approx([curve.STRAIGHT, 1e4])


def test_a_negative_output_takes_no_more_centres_than_its_mirror_image(model_with, tmp_path):
    def lift(a, b):
        y = np.exp(9 * a * b)
        return y, 0.001 * y, 0.002 * y

    def drag(a, b):
        y, below, above = lift(a, b)
        return -y, above, below

    models = [model_with({"a": (0, 1), "b": (0, 1)}, {"y": band}) for band in (lift, drag)]
    up, down = (export_model(model, "c", tmp_path / f"rig{k}.c") for k, model in enumerate(models))
    assert down.met
    assert down.path.stat().st_size < 1.2 * up.path.stat().st_size
