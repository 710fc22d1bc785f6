import pandas as pd
import pytest

from similitude import Study, load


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
    assert "NOT SAVED" in similitude("fit", folder)[1]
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
