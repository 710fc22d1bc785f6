"""Tables from `read_table` carry their own units, which need not be the family's."""

import pandas as pd
import pytest

from similitude import Family, SimilitudeError, read_table
from similitude.campaign import Space, loop, plan, review, verify


@pytest.fixture(scope="module")
def family(existing):
    return Family.fit(existing, inputs=["x", "z"], outputs=["y"], process="process", units={"x": "m", "y": "kPa"})


@pytest.fixture(scope="module")
def model(family, measure, points):
    return family.migrate(measure(points(8), noise=0.01))


@pytest.fixture
def restated(tmp_path):
    def restated(table):
        columns = {"x [mm]": 1000 * table["x"], "z": table["z"], "y [Pa]": 1000 * table.get("y", 1)}
        pd.DataFrame(columns).to_csv(tmp_path / "runs.csv", index=False)
        return read_table(tmp_path / "runs.csv")

    return restated


def test_verification_converts_them(model, measure, points, restated):
    runs = measure(points(8, seed=1))
    ours, theirs = (verify(model, table, "2 %", table).outputs["y"] for table in (runs, restated(runs)))
    assert (theirs.error, theirs.upper) == pytest.approx((ours.error, ours.upper))
    with pytest.raises(SimilitudeError, match="was fitted to 8"):
        verify(model, restated(model.runs), "2 %")


@pytest.mark.parametrize("role", ["pending", "failed"])
def test_a_plan_converts_them(model, restated, role):
    first = plan(model, 2)
    assert plan(model, 2, **{role: restated(first)}).equals(plan(model, 2, **{role: first}))


def test_limits_see_candidates_in_the_familys_units(model, points, restated):
    sheet = plan(model, 3, Space(candidates=restated(points(30)), limits=["x > 0.7"]))
    assert sheet["x"].between(0.7, 1).all()


def test_the_loop_converts_earlier_runs(family, model, restated, tmp_path):
    outcome = loop(family, lambda _: 4.0, "2 %", budget=1, journal=tmp_path / "j.json", runs=restated(model.runs))
    assert outcome.model.runs["y"].head(8).tolist() == pytest.approx(model.runs["y"].tolist())


def test_a_result_is_reviewed_in_its_own_unit(tmp_path):
    (tmp_path / "a.csv").write_text("rise [Pa],rise_predicted [kPa],rise_lower [kPa],rise_upper [kPa]\n2100,2,1,3\n")
    assert review(read_table(tmp_path / "a.csv"), "rise").iloc[0].tolist() == ["rise", 2100, 2000, 1000, 3000, True]
