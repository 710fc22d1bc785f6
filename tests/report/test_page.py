import hashlib
import re
import subprocess
import sys
from html import unescape

import numpy as np
import pandas as pd
import pytest

from similitude import SimilitudeError, Study, __version__
from similitude.campaign import Finding, Standing, Verification, studies
from similitude.campaign.appraisal import Appraisal
from similitude.explanation import Explanation
from similitude.report import page, write_report
from similitude.report.verdict import Judgement, Verdict
from similitude.tolerance import Tolerance


def text_of(study, **choices):
    html = write_report(study, **choices).read_text(encoding="utf-8")
    return " ".join(unescape(re.sub(r"<(style|script)>.*?</\1>|<[^>]+>", " ", html, flags=re.DOTALL)).split())


def for_verification(bias):
    def edit(new):
        held = np.arange(len(new)) >= 10
        return new.assign(purpose=np.where(held, "verify", ""), pt4=new["pt4"] * np.where(held, bias, 1))

    return edit


@pytest.mark.parametrize(
    ("choices", "headline", "step"),
    [
        ({"runs": 0, "relatives": ["A"]}, "Untested", "Make the first runs"),
        ({"runs": 1}, "Too few runs", "Make more runs"),
        ({"runs": 2, "method": "staged", "inputs": ("phi", "mach")}, "Too few runs", "Make more runs"),
        ({"tolerance": None}, "No tolerance is set", "Set a tolerance"),
        ({"tolerance": "5 %"}, "Within tolerance, but not yet verified", "Verify it"),
        ({"tolerance": "0.01 %", "runs": 6}, "Not within tolerance yet", "Make more runs"),
        ({"tolerance": "5 %", "runs": 20, "edit": for_verification(1)}, "Verified:", "Hand it over"),
        ({"tolerance": "5 %", "runs": 20, "edit": for_verification(1.3)}, "Do not rely on it", "Learn and retry"),
    ],
)
def test_the_verdict_comes_first(make_study, choices, headline, step):
    text = text_of(make_study(**choices))
    assert (
        text.index(headline) < text.index("How large is the error?") < text.index(step) < text.index("What it predicts")
    )
    assert not re.search(r"\b(nan|inf|None)\b(?!:)", text)


def test_the_worst_output_sets_the_verdict_with_the_figure_that_fit_gives(make_study):
    study = make_study(outputs=("pt4", "pt5", "pt6"), tolerance="5 %", runs=6)
    settings = study.folder / "study.toml"
    settings.write_text(settings.read_text().replace("5 %", "0.02 %", 2).replace('tolerance = "0.02 %"\n', "", 1))
    study = Study.open(study.folder)
    standing = Appraisal.of(study, study.model()).advice.outputs["pt5"]
    text = text_of(study)
    assert "Outside tolerance: 1 output. Within tolerance: 1 output. No tolerance: 1 output." in text
    assert f"How large is the error? {standing.tolerance.describe(standing.estimate)} tolerance For pt5" in text
    assert "says nothing of pt4" in text


def test_the_verdict_repeats_what_the_verification_did_not_cover():
    verification = Verification("hash", {}, (), ("No run tested the other fuel.",))
    assert Verdict([], None, verification).cautions == ["No run tested the other fuel."]


@pytest.mark.parametrize(("misses", "error", "cautions"), [(1, 1.0, 0), (6, 1.0, 1), (1, 5.0, 1)])
def test_narrow_intervals_and_harmful_relatives_are_called_out(misses, error, cautions):
    left_out = pd.DataFrame({"measured": 2.0 * (np.arange(12) < misses), "lower": -1.0, "upper": 1.0})
    explanation = Explanation("y", "", 12, error, 2.0, 2.0, "did not help", {}, (), ())
    assert len(Verdict([Judgement(explanation, left_out, None, None)], None, None).cautions) == cautions


def test_rows_set_aside_have_their_reasons(make_study):
    def edit(new):
        new = new.assign(status="", note="")
        new.loc[3, "pt4"] *= 10
        new.loc[5, ["status", "note"]] = ["excluded", "Leak at the flange"]
        new.loc[6, ["status", "pt4"]] = ["blow-out", np.nan]
        return new

    rule = {"process": "B", "where": "phi > 2", "reason": "Injector saturated"}
    text = text_of(make_study(runs=14, edit=edit, exclude=[rule], method="staged"))
    assert re.search(r"Suspect new.csv:5 phi = [\d.]+ bar pt4 is [\d.]+ kPa, but the other runs put it between", text)
    assert re.search(r"Excluded new.csv:7 phi = [\d.]+ bar Leak at the flange", text)
    assert re.search(r"Failed new.csv:8 phi = [\d.]+ bar blow-out", text)
    assert re.search(r"Excluded 15 rows: old.csv:.*Injector saturated", text)
    assert "Base, amendment and re-amendment" in text


def test_results_are_held_against_their_sheet(make_study):
    study = make_study()
    path = study.write_sheet(pd.DataFrame({"phi": [1.5, 2.5]}), study.model())
    sheet = pd.read_csv(path)
    predicted = next(name for name in sheet if name.startswith("pt4_predicted"))
    sheet.assign(**{"pt4 [kPa]": sheet[predicted] * [1, 1.5]}).to_csv(path, index=False)
    assert "beforehand, 1 of 2 fell within" in text_of(study.folder)


def test_provenance_names_every_file_and_nothing_of_this_machine(make_study):
    study = make_study()
    before = {path.name: path.read_bytes() for path in study.folder.iterdir()}
    text = text_of(study)
    for name, content in before.items():
        assert f"{name} {hashlib.sha256(content).hexdigest()}" in text
        assert (study.folder / name).read_bytes() == content
    assert {path.name for path in study.folder.iterdir()} == {*before, "report.html"}
    assert study.model().hash in text
    assert f"similitude {__version__}" in text
    assert study.folder.name not in (study.folder / "report.html").read_text(encoding="utf-8")


def test_a_stale_model_is_refitted_but_a_frozen_one_is_reported(make_study):
    study = make_study()
    (saved := study.family().migrate(study.runs.iloc[:5])).save(study.model_path)
    text = text_of(study)
    assert "model.json is out of date" in text
    assert saved.hash not in text
    studies.freeze(study, saved)
    text = text_of(study)
    assert "changed since this model was frozen" in text
    assert saved.hash in text


def test_all_outputs_are_judged_though_only_some_are_plotted(make_study, monkeypatch):
    monkeypatch.setattr(page, "MOST_CHAPTERS", 1)
    study = make_study(outputs=[f"tap{k}" for k in range(5)], runs=4)
    text = text_of(study)
    assert text.count("What it predicts") == 1
    assert all(name in text for name in study.outputs)
    assert re.findall(r"Measured (tap\d)", text_of(study, outputs=["tap1", "tap3"])) == ["tap1", "tap3"]


@pytest.mark.parametrize(
    ("choices", "message"),
    [({"path": "old.csv"}, "ends in .html"), ({"outputs": ["pt5"]}, "Did you mean 'pt4'"), ({"figures": "eps"}, "svg")],
)
def test_mistakes_are_refused_before_anything_is_written(make_study, monkeypatch, choices, message):
    study = make_study()
    monkeypatch.chdir(study.folder)
    with pytest.raises(SimilitudeError, match=message):
        write_report(study, **choices)
    assert Study.open(study.folder).files == study.files
    assert not (study.folder / "report.html").exists()


def test_the_command_writes_the_page_and_figures_with_safe_names(make_study):
    folder = make_study(outputs=["../p t"], runs=0, relatives=["A"]).folder
    subprocess.run([sys.executable, "-m", "similitude", "report", folder, "--figures", "svg"], check=True)
    assert (folder / "report.html").is_file()
    assert sorted(path.name for path in (folder / "figures").iterdir()) == ["1-p-t-slices.svg", "1-p-t-uncertainty.svg"]


@pytest.mark.parametrize(("unseen", "state"), [(3, "done"), (30, "undecided")])
def test_an_undecided_verification_counts_once_it_has_more_runs_than_the_fit(unseen, state):
    tolerance = Tolerance(2)
    explanation = Explanation("y", "", 12, 1.0, 2.0, 2.0, "helped", {}, (), ())
    standing = Standing("y", tolerance, "done", 12, 0.5, 0.7, 0.1, (0, 0))
    finding = Finding("y", tolerance, "too few runs", unseen, 0.98, 0.8, 1.2, unseen)
    assert Judgement(explanation, pd.DataFrame(), standing, finding).state == state


def test_readings_far_from_zero_are_told_apart(make_study):
    def lift(table):
        return table.assign(pt4=table["pt4"] + 101320)

    study = make_study(tolerance=None, edit=lift)
    lift(pd.read_csv(study.folder / "old.csv")).to_csv(study.folder / "old.csv", index=False)
    low, high = re.search(r"readings go from (\S+) to (\S+)\. ", text_of(study.folder)).groups()
    assert [float(low), float(high)] == pytest.approx([study.runs["pt4"].min(), study.runs["pt4"].max()], abs=0.1)


def test_a_stale_model_is_read_once(make_study, monkeypatch):
    study = make_study()
    study.family().migrate(study.runs[:3]).save(study.model_path)
    reads, read = [], Study.saved_model
    monkeypatch.setattr(Study, "saved_model", lambda self: reads.append(self) or read(self))
    assert "out of date" in text_of(study)
    assert len(reads) == 1
