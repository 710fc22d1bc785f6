from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from similitude import Family, SimilitudeError, plots
from similitude.plots.doubt import doubt_chart
from similitude.plots.kinship import trends
from similitude.plots.slicing import Slices
from similitude.plots.subject import Subject
from similitude.report.notebook import summary
from similitude.similarity import compare


@pytest.fixture(scope="module")
def fitted(make_study):
    study = make_study(inputs=("phi", "mach"), outputs=("pt4", "pt5"), fuels=("H2", "C2H4"), runs=9)
    family = study.family()
    return family, study.model(family)


def line(axes, label):
    return next(drawn for drawn in axes.lines if drawn.get_label() == label).get_xydata().T


def small_family(sizes, name="y", process="{}", x="x", **choices):
    grid = np.linspace(0, 1, 15)
    tables = [pd.DataFrame({x: grid, name: s * (2 + np.sin(3 * grid)), "rig": process.format(s)}) for s in sizes]
    runs = pd.DataFrame({x: grid[::3], name: 1.1 * (2 + np.sin(3 * grid[::3])) + 0.05 * grid[::3]})
    return Family.fit(pd.concat(tables), inputs=[x], outputs=[name], process="rig", **choices), runs


def test_a_slice_is_the_models_prediction_with_units_on_its_axes(fitted):
    _, model = fitted
    figure = plots.slices(model, "pt5", at={"mach": 2.7, "fuel": "H2"})
    axes = next(axes for axes in figure.axes if axes.get_xlabel() == "phi [bar]")
    x, y = line(axes, "New process")
    points = pd.DataFrame({"phi": x, "mach": 2.7, "fuel": "H2"})
    expected = model.predict(points)
    assert (len(figure.axes), axes.get_ylabel()) == (3, "pt5 [kPa]")
    assert y == pytest.approx(expected["pt5"])
    assert line(axes, "B")[1] == pytest.approx(model.relatives(points, "pt5")["B"])
    band = next(c for c in axes.collections if c.get_label() == "95 % interval").get_paths()[0].vertices[:, 1]
    assert (band.min(), band.max()) == pytest.approx((expected["pt5_lower"].min(), expected["pt5_upper"].max()))


def test_parity_and_residuals_are_of_runs_left_out(fitted):
    _, model = fitted
    left_out = model.leave_one_out("pt5")
    assert pytest.approx(left_out[["measured", "predicted"]]) == line(plots.parity(model, "pt5").axes[0], "Run").T
    axes = plots.residuals(model, "pt5", tolerance="50 Pa").axes[0]
    assert line(axes, "Run")[1] == pytest.approx(left_out["measured"] - left_out["predicted"])
    assert np.nanmax(line(axes, "Tolerance: 0.05 kPa, RMS")[1]) == pytest.approx(0.05)


def test_the_learning_curve_scores_each_refit_on_runs_that_it_did_not_see(fitted):
    family, model = fitted
    counts, errors = line(plots.learning_curve(family, model, "pt5").axes[0], "With the relatives")
    runs, count = model.runs, int(counts[-2])
    early = family.migrate(runs.iloc[:count])
    predicted = np.r_[early.leave_one_out("pt5")["predicted"], early.predict(runs.iloc[count:])["pt5"]]
    assert (counts[0], counts[-1]) == (0, len(runs))
    assert errors[-2] == pytest.approx(np.sqrt(np.mean((predicted - runs["pt5"]) ** 2)))
    assert errors[-1] == pytest.approx(model.explain()["pt5"].error)


def test_the_map_is_the_intervals_half_width_and_is_blank_outside_the_limits(make_study):
    study = make_study(inputs=("phi", "mach"), limits=["phi <= 2.5"], tolerance=None)
    model = study.model()
    chart = doubt_chart(Subject.of(model, limits=study.allowed), ["phi", "mach"])
    rows, columns = chart.cells.values.shape
    phi, mach = np.meshgrid(*(a.value((np.arange(n) + 0.5) / n) for a, n in ((chart.x, columns), (chart.y, rows))))
    band = model.predict({"phi": phi.ravel(), "mach": mach.ravel()})
    expected = np.where(phi.ravel() <= 2.5, (band["pt4_upper"] - band["pt4_lower"]) / 2, np.nan)
    assert chart.cells.values.ravel() == pytest.approx(expected, nan_ok=True)


def test_the_similarity_of_the_new_runs_stands_beside_the_right_relative(fitted):
    family, model = fitted
    axes = plots.similarity(family, model).axes[0]
    across, up = ([label.get_text() for label in labels] for labels in (axes.get_xticklabels(), axes.get_yticklabels()))
    shown = axes.collections[0].get_array()[up.index("New runs"), across.index("C")]
    assert shown == pytest.approx(100 * compare(model.relatives(model.runs, "pt4")["C"], model.runs["pt4"]).residual)


def test_stages_are_the_staged_methods_three_curves():
    family, runs = small_family([1, 1.5], method="staged")
    model = family.migrate(runs)
    axes = plots.stages(model).axes[0]
    expected = model.stages({"x": line(axes, "Base")[0]}, "y")
    assert expected.shape[1] == 3
    for stage in expected:
        assert line(axes, stage.capitalize())[1] == pytest.approx(expected[stage])


def test_an_output_that_spans_decades_is_logarithmic_with_errors_in_per_cent(make_study):
    model = make_study(decades=True, tolerance=None, inputs=("phi", "mach")).model()
    assert plots.slices(model).axes[0].get_yscale() == "log"
    assert plots.residuals(model).axes[0].get_ylabel().endswith("[%]")


def test_a_relative_that_would_flatten_the_plot_is_left_out_and_the_plot_says_so():
    family, runs = small_family([1, -1000])
    slices = Slices.through(Subject.of(family.migrate(runs)))
    assert slices.relatives == ["1"]
    assert "1 of 2" in slices.note


def test_names_stay_text_in_figures(tmp_path):
    name, x = r"$\frac{$ <b>&", "cost $a$\x01"
    family, runs = small_family([1, 2], name=name, x=x, process="_rig ${}$")
    model = family.migrate(runs)
    for figure in (plots.slices(model), plots.similarity(family, model)):
        plots.save(figure, tmp_path / "plot.svg")
        texts = list(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())
        assert "_rig $2$" in texts
    plots.save(plots.slices(model), tmp_path / "plot.svg")
    assert {name, "cost $a$"} <= set(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_the_same_plot_gives_the_same_file(fitted, tmp_path, suffix, start):
    for stem in "ab":
        plots.save(plots.parity(fitted[1]), tmp_path / f"{stem}.{suffix}")
    first, second = ((tmp_path / f"{stem}.{suffix}").read_bytes() for stem in "ab")
    assert first == second
    assert first.startswith(start)


def test_every_plot_draws_without_runs(fitted):
    family, _ = fitted
    model = family.migrate(None)
    figures = [plot(model) for plot in (plots.slices, plots.uncertainty, plots.parity, plots.residuals, plots.stages)]
    for figure in (*figures, plots.learning_curve(family, model), plots.similarity(family, model)):
        figure.draw_without_rendering()
        assert np.isfinite(figure.axes[0].get_ylim()).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: plots.parity(model, "PT4"), "Did you mean 'pt4'"),
        (lambda model: plots.slices(model, at={"mack": 2}), "Did you mean 'mach'"),
        (lambda model: plots.slices(model, at={"fuel": "H3"}), "'fuel'.*'H3'"),
        (lambda model: plots.slices(model, at={"mach": None}), "'mach'"),
        (lambda model: plots.uncertainty(model, over=["phi", "phi"]), "two different"),
        (lambda model: plots.save(plots.parity(model), "plot.csv"), ".svg, .pdf or .png"),
    ],
)
def test_mistakes_are_named(fitted, call, message):
    with pytest.raises(SimilitudeError, match=message):
        call(fitted[1])


def test_a_notebook_shows_errors_and_plots_without_scripts():
    family, runs = small_family([1, 2], name="<script>y</script>")
    model = family.migrate(runs)
    html = summary(model)
    assert model._repr_html_() == html
    assert "<script" not in html
    assert "&lt;script&gt;y" in html
    assert html.count('class="plot"') == 2
    assert f"{model.explain()['<script>y</script>'].error:.3g}" in html
    assert "too few runs" in summary(family.migrate(None))


@pytest.mark.parametrize(("spacing", "scale"), [(np.linspace, "linear"), (np.geomspace, "log")])
def test_an_input_is_logarithmic_only_if_its_data_is_spaced_so(spacing, scale):
    x = spacing(0.001, 1, 20)
    family = Family.fit(pd.DataFrame({"x": x, "y": 1 + x}), inputs=["x"], outputs=["y"])
    assert plots.slices(family.migrate(None)).axes[0].get_xscale() == scale


def test_an_axis_far_from_zero_shows_whole_values():
    family, runs = small_family([1.0])
    old, runs = (table.assign(y=table["y"] + 101325) for table in (family.existing, runs))
    figure = plots.parity(Family.fit(old, inputs=["x"], outputs=["y"]).migrate(runs))
    figure.draw_without_rendering()
    assert all(float(tick.get_text()) > 101300 for tick in figure.axes[0].get_yticklabels())


def test_the_learning_curve_counts_only_runs_that_have_the_output(fitted):
    family, model = fitted
    gappy = family.migrate(model.runs.assign(pt5=model.runs["pt5"].where(np.arange(9) % 2 == 1)))
    counts, errors = line(plots.learning_curve(family, gappy, "pt5").axes[0], "With the relatives")
    assert counts[-1] == 4
    assert errors[-1] == pytest.approx(gappy.explain()["pt5"].error)


def test_the_learning_curve_takes_a_level_that_only_later_runs_have(fitted):
    family, model = fitted
    later = family.migrate(model.runs.assign(fuel=[*model.runs["fuel"][:7], "CH4", "CH4"]))
    assert np.isfinite(line(plots.learning_curve(family, later).axes[0], "With the relatives")).all()


@pytest.mark.parametrize("plot", [plots.learning_curve, plots.similarity])
def test_another_models_family_is_refused(fitted, plot):
    with pytest.raises(SimilitudeError, match="did not make this model"):
        plot(small_family([1.0])[0], fitted[1])


def test_repeats_of_one_setting_are_no_trend():
    model = small_family([1.0])[0].migrate({"x": [0.5] * 6, "y": 3.3 + 0.01 * np.sin(np.arange(6))})
    assert [trend.verdict for trend in trends(Subject.of(model)).values()] == ["too few points"]


def test_limits_that_no_tile_meets_do_not_blank_the_map(fitted):
    subject = Subject.of(fitted[1], limits=lambda points: points["phi"].between(2.001, 2.002).to_numpy())
    chart = doubt_chart(subject, ["phi", "mach"])
    assert np.isfinite(chart.cells.values).all()
    assert "too narrow" in chart.note
