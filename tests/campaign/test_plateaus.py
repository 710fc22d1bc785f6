"""Campaigns on an output that rests on a limit, where the interval has no width."""

import numpy as np
import pandas as pd
import pytest

from similitude import Family, plots
from similitude.campaign import advise, review, verify
from similitude.cli.study_notes import figures
from similitude.plots.axis import digits_for
from similitude.plots.doubt import doubt_chart
from similitude.plots.subject import Subject

RATING = 4.712345678


def rated(table, size=1.5):
    return table.assign(y=np.minimum(3 + size * (table["x"] + np.sin(2 * table["z"])), RATING))


def cut_in(table, size=1.5):
    return table.assign(y=RATING - rated(table, size)["y"])


def fitted(process, points):
    parts = [process(points(40, k + 5), size).assign(rig=f"r{k}") for k, size in enumerate((1.3, 1.4, 1.7))]
    return Family.fit(pd.concat(parts), inputs=["x", "z"], outputs=["y"], process="rig")


@pytest.fixture(scope="module")
def capped(points):
    return fitted(rated, points)


@pytest.fixture(scope="module")
def model(capped, points):
    return capped.migrate(rated(points(10)))


@pytest.fixture(scope="module")
def flat(points):
    return rated(points(80, 1)).query("x > 0.6 and z > 0.6")


def test_runs_on_the_plateau_alone_cannot_pass_a_model(model, flat, points):
    result = verify(model, flat, "1 %")
    assert (result.verdict, result.outputs["y"].inside) == ("too few runs", len(flat))
    assert "off any plateau" in str(result)
    assert verify(model, rated(points(8, 2)), "1 %").verdict == "pass"


def test_a_repeat_on_the_plateau_is_not_refused_as_a_copy(model, points):
    repeat = rated(points(10)).query("y == @RATING").head(1).set_axis(["again"])
    assert verify(model, pd.concat([rated(points(8, 2)), repeat]), "1 %").repeats == ("again",)


def test_runs_on_the_plateau_do_not_end_a_campaign(capped, flat, points):
    runs = pd.concat([flat, rated(points(10)).nsmallest(1, "y")], ignore_index=True)
    assert advise(capped.migrate(runs), "50 %").outputs["y"].state == "too few runs"


def test_a_miss_of_an_interval_without_width_counts_by_its_size(capped, flat, points):
    runs = pd.concat([rated(points(10)), flat.head(1).assign(y=RATING + 0.02)], ignore_index=True)
    assert advise(capped.migrate(runs), 1.0).outputs["y"].estimate < 1


def test_a_rating_is_inside_the_bounds_that_a_sheet_has_rounded():
    sheet = {"y": [RATING, RATING - 1e-4]} | {
        f"y_{end}": [round(RATING, 6)] * 2 for end in ("predicted", "lower", "upper")
    }
    assert review(sheet, ["y"])["inside"].tolist() == [True, False]


def test_a_plateau_is_printed_to_few_figures():
    assert figures(85.3, 64.064956, 85.3 + 1e-10) == ["85.3", "64.06", "85.3"]
    assert digits_for(85.3 - 4e-10, 85.3 + 4e-10) == 3


def test_a_share_of_a_reading_of_zero_is_called_unbounded(points):
    advice = advise(fitted(cut_in, points).migrate(cut_in(points(6))), "2 %")
    assert "the error has no bound" in str(advice.outputs["y"])
    assert str(advice).startswith("Change the tolerance of y.")
    assert advice.outputs["y"].tolerance.describe(np.inf) == "unbounded"


def test_the_classes_of_the_map_are_not_spent_on_the_plateau(model):
    cells = doubt_chart(Subject.of(model)).cells
    assert cells.values.min() < 1e-9 < 1e-5 * cells.bounds[-1] < cells.bounds[0]


def test_the_learning_curve_is_drawn_though_a_share_of_zero_has_no_bound(family, points):
    runs = cut_in(points(12))
    lines = plots.learning_curve(family, family.migrate(runs), tolerance="2 %").axes[0].lines
    assert (runs["y"] == 0).any()
    assert np.isfinite(next(line for line in lines if line.get_label() == "With the relatives").get_ydata()).all()


def test_the_learning_curve_takes_a_zero_that_was_predicted_as_no_error(points, flat):
    family = fitted(cut_in, points)
    model = family.migrate(cut_in(pd.concat([points(12), flat.head(1)], ignore_index=True)))
    lines = plots.learning_curve(family, model, tolerance="2 %").axes[0].lines
    assert np.isfinite(next(line for line in lines if line.get_label() == "With the relatives").get_ydata()[-1])
