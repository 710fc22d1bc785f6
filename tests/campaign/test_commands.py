import re
import shlex
import subprocess
import sys

import pandas as pd
import pytest

from similitude import Study, load
from similitude.campaign import studies


@pytest.fixture
def fill(folder, measure):
    def fill_latest(offset=0.0, **cells):
        path = max((folder / "runs").glob("*.csv"))
        sheet = measure(pd.read_csv(path), noise=0.002, seed=int(path.stem))
        sheet.assign(y=sheet["y"] + offset, **cells).to_csv(path, index=False)

    return fill_latest


@pytest.fixture
def frozen(folder, similitude, fill):
    """A study with ten runs, and an empty verification sheet."""
    similitude("plan", folder, "--runs", 10)
    fill()
    similitude("plan", folder, "--verify")
    return load(folder / "model.json")


def test_sheets_follow_the_study_and_allow_for_each_other(folder, similitude):
    similitude("plan", folder, "-n", 5)
    first = (folder / "runs/001.csv").read_bytes()
    status, printed = similitude("plan", folder, "-n", 5, "--xlsx")
    pending = Study.open(folder).pending
    assert (status, "5 pending runs" in printed) == (0, True)
    assert (folder / "runs/001.csv").read_bytes() == first
    assert len(pending.drop_duplicates(["x", "z"])) == 10
    assert (pending["x"] + pending["z"] <= 1.7).all()
    assert (pending["x"] == pending["x"].round(2)).all()
    assert pending["y"].isna().all()
    assert (pending["y_lower"] < pending["y_upper"]).all()


def test_plan_chooses_from_a_table_of_candidates(folder, similitude):
    (folder / "allowed.csv").write_text("x,z\n0.123,0.3\n0.456,0.6\n1,1\n")
    status, printed = similitude("plan", folder, "--candidates", folder / "allowed.csv")
    assert (status, "only 2 are allowed" in printed) == (0, True)
    assert set(Study.open(folder).pending["x"]) == {0.123, 0.456}


@pytest.mark.parametrize("method", ["bayesian", "staged"])
def test_fit_reviews_the_new_results_and_flags_a_typing_error(folder, similitude, fill, method):
    settings = folder / "study.toml"
    settings.write_text(f'method = "{method}"\n' + settings.read_text().replace("2 %", "5 %"))
    assert "Go on" in similitude("fit", folder)[1]
    similitude("plan", folder, "-n", 10)
    fill()
    assert "Stop: the tolerance is met" in similitude("fit", folder)[1]
    similitude("plan", folder, "-n", 2)
    fill(offset=[0, 40])
    printed = similitude("fit", folder)[1]
    lines = [line for line in printed.splitlines() if line.startswith("runs/")]
    assert [line.split()[0] for line in lines] == ["runs/002.csv:2", "runs/002.csv:3", "runs/002.csv:3"]
    assert lines[1].endswith("OUTSIDE")
    assert "Check the suspect runs" in printed
    assert len(load(folder / "model.json").runs) == 12


def test_a_miss_that_the_achieved_setting_explains_is_no_alarm(folder, similitude, fill, measure):
    similitude("plan", folder, "-n", 10)
    fill()
    similitude("fit", folder)
    (folder / "allowed.csv").write_text("x,z\n0.15,0.25\n0.15,0.75\n")
    similitude("plan", folder, "--candidates", folder / "allowed.csv")
    sheet = pd.read_csv(path := folder / "runs/002.csv")
    sheet.assign(x_achieved=[0.2, None], y=measure(sheet.assign(x=0.2))["y"]).to_csv(path, index=False)
    printed = similitude("fit", folder)[1]
    assert re.findall(r"(?m)(off plan|OUTSIDE)$", printed) == ["off plan", "OUTSIDE"]
    similitude("report", folder)
    assert "So did 1 more" in (folder / "report.html").read_text()


def test_the_report_does_not_ask_for_a_second_verification_sheet(folder, similitude, frozen):
    similitude("report", folder)
    assert "<code>similitude verify</code>" in (folder / "report.html").read_text()


def test_the_loop_records_the_value_that_it_gave_an_input_that_cannot_be_set(folder, similitude):
    settings = folder / "study.toml"
    settings.write_text(settings.read_text().replace("step = 0.01", "settable = false\nexpected = 0.4"))
    similitude("loop", folder, "--command", shlex.join([sys.executable, "-c", "print('y = 4')"]), "--budget", 1)
    study = Study.open(folder)
    assert (study.runs["x"].tolist(), study.notes) == ([0.4], ())


def test_verify_has_an_exit_status_for_each_verdict(folder, similitude, fill, frozen):
    assert similitude("verify", folder)[0] == 3
    fill(offset=1)
    assert similitude("verify", folder)[0] == 1
    assert "Go on: the verification runs overrule" in similitude("fit", folder)[1]
    fill()
    status, printed = similitude("verify", folder, "--model", frozen.hash[:8])
    assert (status, f"Model {frozen.hash[:12]} passes" in printed) == (0, True)
    assert similitude("verify", folder, "--model", "nonsense")[0] == 2
    status, printed = similitude("verify", folder, "--runs", folder / "runs/001.csv")
    assert (status, "was fitted to 10 of these 10 runs" in printed) == (2, True)
    with (folder / "study.toml").open("a") as settings:
        settings.write('unit = "kPa"')
    status, printed = similitude("verify", folder)
    assert (status, "differ in the unit of 'y'" in printed) == (2, True)


def test_verify_takes_runs_made_since_the_fit_and_refuses_if_there_are_none(folder, similitude, fill):
    similitude("plan", folder, "-n", 10)
    fill()
    similitude("fit", folder)
    status, printed = similitude("verify", folder)
    assert (status, "has not seen" in printed) == (2, True)
    similitude("plan", folder, "-n", 6)
    fill()
    assert similitude("verify", folder)[0] == 0


def test_a_frozen_model_is_replaced_only_when_asked_and_is_never_lost(folder, similitude, fill, frozen):
    fill()
    similitude("plan", folder, "-n", 2)
    fill()
    printed = similitude("fit", folder)[1]
    assert ("NOT SAVED" in printed, "Next: `similitude fit --unfreeze`" in printed) == (True, True)
    assert "changed since the freeze" in similitude("plan", folder, "--verify")[1]
    assert load(folder / "model.json").hash == frozen.hash
    similitude("fit", folder, "--unfreeze")
    assert len(load(folder / "model.json").runs) == 18
    assert load(folder / "frozen" / f"{frozen.hash[:12]}.json").hash == frozen.hash


def test_rehearse_answers_and_names_the_odd_one_out(folder, similitude, existing):
    odd = existing[existing["process"] == "a"].assign(process="odd", y=lambda rows: 4 + (rows["x"] - rows["z"]) ** 2)
    pd.concat([existing, odd]).to_csv(folder / "old.csv", index=False)
    status, printed = similitude("rehearse", folder, "--tolerance", "5 % worst case", "--most-runs", 4)
    assert status == 0
    assert "The odd one out is odd." in printed
    assert "Runs to bring y within 5 % of reading, worst case:" in printed


def test_rehearse_keeps_each_tolerance_to_its_own_output(folder, similitude, existing):
    existing.assign(w=2 * existing["y"]).to_csv(folder / "old.csv", index=False)
    with (folder / "study.toml").open("a") as settings:
        settings.write('unit = "kPa"\n[outputs.w]\nunit = "N"\ntolerance = "0.1 N"')
    status, printed = similitude("rehearse", folder, "--most-runs", 1)
    assert (status, "w: error in N" in printed) == (0, True)


def test_rehearse_explains_a_share_of_a_reading_of_zero(folder, similitude, existing):
    existing.assign(y=(existing["y"] - 4).clip(lower=0)).to_csv(folder / "old.csv", index=False)
    printed = similitude("rehearse", folder, "--most-runs", 2)[1]
    assert re.search(r"^2 .* unbounded$", printed, re.MULTILINE)
    assert not re.search(r"\binf\b|e\+06", printed)
    assert "use '% of full scale'" in printed
    printed = similitude("rehearse", folder, "--most-runs", 2, "--tolerance", "2 % of full scale")[1]
    assert ("unbounded" in printed, "zero" in printed) == (False, False)


def test_candidates_outside_the_stated_range_are_not_planned(folder, similitude):
    (folder / "allowed.csv").write_text("x,z\n1.5,0\n1.0000000000001,0\n0.5,0.5\n")
    similitude("plan", folder, "--candidates", folder / "allowed.csv")
    assert set(Study.open(folder).pending["x"]) == {0.5, 1}


def test_a_frozen_model_is_tested_within_the_range_as_it_now_stands(folder, similitude, frozen):
    settings = folder / "study.toml"
    settings.write_text(settings.read_text().replace("[0, 1]", "[0, 0.3]"))
    assert frozen.hash[:12] in similitude("plan", folder, "--verify")[1]
    assert pd.read_csv(folder / "runs/003.csv")["x"].max() <= 0.3


def test_new_runs_are_told_from_old_and_corrected_ones_in_a_sorted_sheet(folder, similitude, fill):
    similitude("plan", folder, "-n", 10)
    fill()
    whole = pd.read_csv(path := folder / "runs/001.csv")
    half = whole.assign(y=whole["y"].head(5))
    half.to_csv(path, index=False)
    similitude("fit", folder)
    half.assign(y=half["y"] + 0.01).to_csv(path, index=False)
    assert similitude("verify", folder)[0] == 2
    whole[::-1].to_csv(path, index=False)
    assert "The error on 5 runs" in similitude("verify", folder)[1]
    lines = [line.split()[0] for line in similitude("fit", folder)[1].splitlines() if line.endswith("inside")]
    assert lines == [f"runs/001.csv:{line}" for line in range(2, 7)]


def test_fitted_runs_are_refused_without_their_achieved_settings_too(folder, similitude, fill):
    similitude("plan", folder, "-n", 8)
    fill(x_achieved=lambda sheet: sheet["x"] + 0.004)
    similitude("fit", folder)
    pd.read_csv(folder / "runs/001.csv")[["x", "z", "y"]].to_csv(folder / "summary.csv", index=False)
    status, printed = similitude("verify", folder, "--runs", folder / "summary.csv")
    assert (status, "was fitted to 8 of these 8 runs" in printed) == (2, True)


def test_a_pass_names_the_verification_runs_that_failed_and_ends_the_campaign(folder, similitude, fill, frozen):
    fill(status=["unstart", *[""] * 5])
    status, printed = similitude("verify", folder)
    assert (status, "runs that failed: runs/002.csv:2." in printed) == (0, True)
    assert "Next: `similitude report`" in similitude("fit", folder)[1]


def test_unfreeze_names_the_verification_runs_that_it_cannot_free(folder, similitude):
    with (folder / "study.toml").open("a") as settings:
        settings.write('[new]\nname = "b"\nlearn_from = 4')
    printed = similitude("fit", folder, "--unfreeze")[1]
    assert ("raise `learn_from`" in printed, "4 runs (24 kept for verification)" in printed) == (True, True)


def test_the_loop_passes_over_rows_whose_results_it_could_not_file(folder, similitude):
    (folder / "runs").mkdir()
    (folder / "runs/001.csv").write_text("rank,x,z,y\n1,0.1,0,\n1,0.2,0,\n1.5,0.3,0,\n2,0.4,0,\n")
    command = shlex.join([sys.executable, "-c", "print('y = 4')"])
    status, printed = similitude("loop", folder, "--command", command, "--budget", 2)
    assert (status, "so not runs/001.csv:3, runs/001.csv:4." in printed) == (1, True)
    assert Study.open(folder).runs["x"].tolist() == [0.1, 0.4]


def test_a_category_added_since_the_freeze_is_named(folder, similitude, existing):
    existing.assign(fuel=["gas", "oil"] * 42).to_csv(folder / "old.csv", index=False)
    settings = folder / "study.toml"
    settings.write_text(settings.read_text() + '[inputs.fuel]\ncategories = ["gas", "oil"]')
    similitude("plan", folder, "--verify")
    assert similitude("verify", folder)[0] == 3
    settings.write_text(settings.read_text().replace('"oil"', '"oil", "coal"'))
    status, printed = similitude("verify", folder)
    assert (status, "differ in the categories of 'fuel'" in printed) == (2, True)


def test_sorting_a_sheet_leaves_a_frozen_model_in_force(folder, similitude, frozen):
    sheet = folder / "runs" / "001.csv"
    header, *lines = sheet.read_text().splitlines()
    sheet.write_text("\n".join([header, *reversed(lines)]))
    assert "keeps the frozen model" in similitude("fit", folder)[1]
    assert load(folder / "model.json").hash == frozen.hash


def test_fit_report_and_verify_say_how_much_the_failures_left_out(folder, similitude, fill):
    (folder / "runs").mkdir()
    failures = [f"{x},{z},,failed" for x in (0.65, 0.9) for z in (0, 0.25, 0.5, 0.75)]
    (folder / "runs/001.csv").write_text("\n".join(["x,z,y,status", *failures]))
    similitude("plan", folder, "-n", 8)
    fill()
    printed = similitude("fit", folder)[1]
    similitude("report", folder)
    page = (folder / "report.html").read_text()
    similitude("plan", folder, "--verify")
    fill()
    study = Study.open(folder)
    allowed = studies.space(study).settings(model := study.saved_model())
    for text in (printed, page, similitude("verify", folder)[1]):
        [share] = re.findall(r"leaves out about (\d+) % of the allowed settings, where runs are likely to fail", text)
        assert int(share) == round(100 * (1 - len(studies.region(study, model).points) / len(allowed))) > 30


def test_the_loop_shows_what_it_could_not_read_and_how_to_undo_the_failures(folder, similitude):
    command = shlex.join([sys.executable, "-c", "print('y = 4 kPa')"])
    printed = similitude("loop", folder, "--command", command, "--budget", 9, "--batch", 6)[1]
    assert ("no number for y (it gave '4 kPa')" in printed, "runs/NNN.results/" in printed) == (True, True)


def test_a_setting_that_the_rig_fell_short_of_is_not_asked_for_again(folder, similitude, measure):
    (folder / "study.toml").write_text((folder / "study.toml").read_text().replace("0.01", "0.2"))
    for _ in range(8):
        printed = similitude("plan", folder, "--runs", 1)[1]
        sheet = pd.read_csv(path := max((folder / "runs").glob("*.csv")))
        reached = sheet["x"].clip(upper=0.7)
        sheet.assign(x_achieved=reached, y=measure(sheet.assign(x=reached))["y"]).to_csv(path, index=False)
    assert not Study.open(folder).runs.duplicated(["x_commanded", "z"]).any()
    assert "The rig missed its setting in runs/" in printed


def test_a_run_that_failed_on_the_way_to_its_setting_closes_that_too(folder, similitude):
    (folder / "runs").mkdir()
    (folder / "runs" / "day.csv").write_text("x,x_achieved,z,y,status\n1,0.4,0,,failed\n")
    (folder / "allowed.csv").write_text("x,z\n1,0\n0,1\n")
    similitude("plan", folder, "--runs", 2, "--candidates", folder / "allowed.csv")
    assert Study.open(folder).pending["x"].tolist() == [0]


@pytest.mark.parametrize(
    ("row", "note"),
    [
        ("0.5,,0,,blew out", "but no result, is in runs/day.csv:3"),
        ("0.5,0.51,0,,", "but no result, is in runs/day.csv:3"),
        ("5,,0,4.1,", "'x' is far outside its range in runs/day.csv:3: 5 against 0 to 1"),
    ],
)
def test_a_row_that_would_mislead_the_plan_is_named(folder, row, note):
    (folder / "runs").mkdir()
    (folder / "runs" / "day.csv").write_text(f"x,x_achieved,z,y,note\n0.2,,0,,\n{row}\n")
    [found] = Study.open(folder).notes
    assert note in found


def test_runs_held_back_from_a_table_missed_no_setting(folder, similitude):
    (folder / "study.toml").unlink()
    similitude("init", folder / "old.csv", "--study", folder, "--new", "c", "--learn-from", 5)
    status, printed = similitude("plan", folder)
    assert (status, len(Study.open(folder).runs), "missed its setting" in printed) == (0, 5, False)


def test_two_plans_at_once_choose_different_runs(folder):
    command = [sys.executable, "-c", "from similitude.cli import main; main()", "plan", folder]
    plans = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [plan.wait() for plan in plans] == [0, 0]
    assert len(Study.open(folder).pending.drop_duplicates(["x", "z"])) == 8


def test_runs_beyond_the_limits_verify_nothing(folder, similitude, frozen, measure):
    runs = measure(pd.DataFrame({"x": [0.8, 0.84, 0.88, 0.92, 0.96, 0.99], "z": 1.0}))
    runs.to_csv(folder / "checks.csv", index=False)
    status, printed = similitude("verify", folder, "--runs", folder / "checks.csv")
    assert (status, "None within the region" in printed) == (3, True)
