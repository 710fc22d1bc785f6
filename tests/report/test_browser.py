import re
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from similitude.report import svg, write_report

QUIET = "gpu quic background-networking component-update sync"
SIX = ("phi", "mach", "tt0", "pt0", "humidity", "swirl")
HOSTILE = ("</script><img src=x onerror=alert(1)>", '" onmouseover="alert(2)', "{{ 7*7 }}<!--&amp;", "w" * 120)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in QUIET.split())]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def visit(browser):
    """Opens a report. The test fails if the page logs, throws, opens a dialog or asks for any other file."""
    faults, pages = [], []

    def opened(path, width=1280, **context):
        pages.append(page := browser.new_page(viewport={"width": width, "height": 800}, **context))
        page.set_default_timeout(120_000)
        for event in ("console", "pageerror"):
            page.on(event, faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.goto(path.as_uri())
        return page

    yield opened
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture(scope="module")
def mixed(make_study):
    study = make_study(inputs=SIX[:2], outputs=("pt4", "pt5"), fuels=("H2", "C2H4", "JP7"), runs=12)
    return study.model(), write_report(study)


def drawn(panel, label):
    """A mark's points in the user's units, read through the tick labels as a reader would. Levels count from 0."""
    outline = panel.locator(f'path[data-label="{label}"]').get_attribute("d")
    points = np.array(re.findall(r"(-?\d+),(-?\d+)", outline), dtype=float).reshape(-1, 2) * 100 / svg.SIDE
    values = []
    for ticks, side, places in ((".x-ticks", "left", points[:, 0]), (".y-ticks", "bottom", 100 - points[:, 1])):
        spans = panel.locator(f"{ticks} span")
        at = spans.evaluate_all(f"spans => spans.map(span => parseFloat(span.style.{side}))")
        said = pd.to_numeric(spans.all_text_contents(), errors="coerce")
        values.append(np.polyval(np.polyfit(at, np.arange(len(at)) if np.isnan(said).any() else said, 1), places))
    return values


def move(section, **stops):
    """Returns the setting that the labels then show."""
    for name, stop in stops.items():
        section.get_by_label(name, exact=True).fill(str(stop))
    labels = [text.split(" = ") for text in section.locator(".slider span").all_text_contents()]
    return {name: float(text.split()[0]) if text.endswith(" bar") else text for name, text in labels}


def test_sliders_show_what_the_model_predicts(visit, mixed):
    model, path = mixed
    page = visit(path)
    page.select_option("#chooser select", label="pt5")
    section = page.locator("section.output:visible")
    setting = move(section, phi=1, mach=14, fuel=2)
    assert setting == {"phi": 1.12, "mach": 2.75, "fuel": "JP7"}
    for name, panel in zip(setting, section.locator(".movable").all(), strict=True):
        for label, columns in (("New process", ["pt5"]), ("95 % interval", ["pt5_lower", "pt5_upper"]), ("B", ["B"])):
            x, y = drawn(panel, label)
            along = np.array(model.schema.inputs[2].levels)[x.round().astype(int)] if name == "fuel" else x
            points = pd.DataFrame(setting | {name: along})
            expected = model.predict(points).join(model.relatives(points, "pt5"))[columns].to_numpy()
            assert len(y) >= 6
            assert np.abs(expected - y[:, None]).min(axis=1).max() < 0.004
    reading = re.findall(r"\d+\.\d+", section.locator(".reading output").inner_text())
    assert list(map(float, reading)) == pytest.approx(model.predict(setting).iloc[0, 3:6].tolist(), abs=0.006)


def test_runs_near_the_slice_follow_the_sliders(visit, mixed):
    model, path = mixed
    section = visit(path).locator("section.output:visible")
    runs, shown = model.runs, 0
    for stop in (1, 6, 11, 15):
        setting = move(section, mach=stop, fuel=1)
        near = runs[(runs["fuel"] == setting["fuel"]) & ((runs["mach"] - setting["mach"]).abs() <= 0.2)]
        x, _ = drawn(section.locator(".movable").first, "Run near this slice")
        assert x == pytest.approx(near["phi"].to_numpy(), abs=0.002)
        shown += len(x)
    assert shown


def test_one_output_shows_at_a_time_and_all_print(visit, mixed):
    page = visit(mixed[1])
    for name in ("pt4", "pt5"):
        page.get_by_role("link", name=name).click()
        expect(page.locator("section.output:visible h2")).to_contain_text(name)
    page.emulate_media(media="print")
    assert page.locator("section.output:visible").count() == 2
    assert page.locator("input:visible, select:visible").count() == 0


def test_without_scripts_the_page_shows_the_same_plots(visit, mixed):
    with_scripts, without = visit(mixed[1]), visit(mixed[1], java_script_enabled=False)
    expect(with_scripts.locator("input:disabled")).to_have_count(0, timeout=60_000)
    outlines = [re.findall(r' d="([^"]*)"', page.locator("main").inner_html()) for page in (with_scripts, without)]
    assert outlines[0] == outlines[1]
    assert without.locator("section.output:visible").count() == 2


def test_with_many_inputs_six_have_sliders_and_the_rest_are_held_as_stated(visit, make_study):
    study = make_study(inputs=(*SIX, "gap"), relatives=["A"], rows=60, runs=10)
    page = visit(write_report(study), width=360)
    setting = move(
        page, **{slider.get_attribute("aria-label"): k % 3 for k, slider in enumerate(page.locator("input").all())}
    )
    name, value = re.search(r"every panel:\s+(\w+) = ([\d.]+)", page.locator(".slices").inner_text()).groups()
    x, y = drawn(page.locator(".movable").nth(3), "New process")
    points = pd.DataFrame(setting | {name: float(value), list(setting)[3]: x})
    assert len(setting) == 6
    assert y == pytest.approx(study.model().predict(points)["pt4"].to_numpy(), abs=0.005)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_hostile_names_stay_text_and_fit_a_phone(visit, make_study):
    study = make_study(
        inputs=[f"i{name}" for name in HOSTILE[:2]],
        outputs=[f"o{name}" for name in HOSTILE[::3]],
        relatives=HOSTILE,
        fuels=HOSTILE[:3],
        new={"name": "</title>" + HOSTILE[0]},
        exclude=[{"rows": ["old.csv:3"], "reason": HOSTILE[0]}],
        runs=9,
    )
    page = visit(write_report(study), width=360)
    section = page.locator("section.output:visible")
    assert {move(section, fuel=stop)["fuel"] for stop in range(3)} == set(HOSTILE[:3])
    text = page.locator("main").text_content()
    assert all(name in text for name in (*study.inputs, *study.outputs, *HOSTILE))
    assert page.title().endswith(HOSTILE[0])
    assert page.locator("img, [onerror], [onmouseover]").count() == 0
    assert page.locator("script").count() == 1
    assert page.evaluate("document.documentElement.scrollWidth") == 360
