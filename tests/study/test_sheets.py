from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from similitude import Study
from similitude.errors import DataError
from similitude.tables import read_table, write_table

PLAN = pd.DataFrame({"x": [1.5, 2.125, 3.0]})


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_sheet_keeps_its_predictions_beside_the_results(make, suffix):
    study = make(y='unit = "kPa"')
    model = study.model()
    path = study.write_sheet(PLAN.assign(note="=1+1"), model, suffix=suffix)
    sheet = read_table(path)
    assert path.name == f"001{suffix}" and sheet.attrs["units"]["y"] == "kPa"
    assert list(sheet.columns[:7]) == ["rank", "x", "x_achieved", "y", "y_predicted", "y_lower", "y_upper"]
    write_table(
        sheet.assign(y=[25, np.nan, np.nan], x_achieved=[1.52, np.nan, np.nan]), path, units=sheet.attrs["units"]
    )
    study = Study.open(study.folder)
    run = study.runs.loc[f"runs/001{suffix}:2"]
    assert (run.x, run.x_commanded, run.y, run.note, run.model_hash) == (1.52, 1.5, 25, "=1+1", model.hash[:12])
    np.testing.assert_allclose(study.pending.y_upper, model.predict(PLAN).y_upper[1:], rtol=1e-6)


def test_writers_at_once_never_share_a_number(make):
    study = make()
    with ThreadPoolExecutor(8) as pool:
        paths = list(pool.map(lambda k: study.write_sheet(PLAN + k, suffix=[".csv", ".xlsx"][k % 2]), range(16)))
    assert len({path.stem for path in paths}) == len(list((study.folder / "runs").iterdir())) == 16
    assert len(Study.open(study.folder).pending) == 48


def test_each_row_has_one_state(make, old):
    sheet = """X,Y,w,Status,note,purpose
1,10,,,dead sensor,
2,,,,,
3,none,,Blow-out,,
4,99,1,excluded,leak,
5,50,5,ok,,Verify
,,,,to do,
"""
    study = make({"old.csv": old.assign(w=1), "runs/typed.csv": sheet}, rest="[outputs.w]")
    assert [t.x.tolist() for t in (study.runs, study.pending, study.failed, study.verification)] == [[1], [2], [3], [5]]
    assert study.failed.note.tolist() == ["Blow-out"]
    assert study.excluded.reason.tolist() == ["leak", "neither all its settings nor a result"]
    assert study.model().labels == ("runs/typed.csv:2",)


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("x,y\n1,2\n2,3\n3,blowout\n", r"runs/a.csv, row 4: column 'y' holds 'blowout'.*'failed'"),
        ("x,y\n1,2\n,3\n", "row 3: column 'x' is empty"),
        ("x,y,status\n1,2,hmm\n", "row 2: column 'status' holds 'hmm'"),
        ("x,yy\n1,2\n", "no column 'y'. Did you mean 'yy'"),
        ("y,note\n1,a\n", "no column 'x'"),
        ("x;y\n1.250;2\n", r"set decimal.*under \[\[new.files\]\].*move it out of runs/"),
    ],
)
def test_a_doubtful_sheet_is_refused(make, sheet, message):
    with pytest.raises(DataError, match=message):
        make({"runs/a.csv": sheet})


def test_a_sheet_from_a_decimal_comma_locale(make):
    study = make({"runs/001.csv": "\ufeffrank;x;x_achieved;y;status\r\n1;1,5;1,52;25,5;\r\n2;2;;#DIV/0!;\r\n;;;;\r\n"})
    assert study.runs[["x", "y"]].to_numpy().tolist() == [[1.52, 25.5]] and len(study.pending) == 1


def test_an_input_that_cannot_be_set(make, old):
    study = make({"old.csv": old.assign(air=np.arange(18) % 5)}, rest="[inputs.air]\nsettable = false\nexpected = 2")
    sheet = read_table(path := study.write_sheet(PLAN))
    assert sheet.air.isna().all() and (sheet.air_expected == 2).all()
    write_table(sheet.assign(air=[4, np.nan, np.nan], y=[1, 2, np.nan]), path)
    study = Study.open(study.folder)
    assert study.runs.air.tolist() == [4, 2] and study.pending.air.tolist() == [2]
    assert study.notes == ("'air' was not filled in for runs/001.csv:3, so its expected value stands in.",)


def test_categories_survive_typing_and_excel(make, old):
    tables, rest = {"old.csv": old.assign(nozzle=["01", "Wide"] * 9)}, '[inputs.nozzle]\ncategories = ["01", "Wide"]'
    assert make(tables | {"runs/a.csv": "x,nozzle,y\n1,1,1\n2,WIDE ,2\n"}, rest=rest).runs.nozzle.tolist() == [
        "01",
        "Wide",
    ]
    with pytest.raises(DataError, match=r"row 2: column 'nozzle' holds 'Wid'.*Did you mean 'Wide'"):
        make(tables | {"runs/a.csv": "x,nozzle,y\n1,Wid,1\n"}, rest=rest)


def test_a_derived_output_can_be_filled_in_by_its_sources(make):
    study = make(rest='[derived]\ny = "p / q"')
    sheet = read_table(path := study.write_sheet(PLAN))
    write_table(sheet.assign(p=[1, np.nan, 1], q=[4, np.nan, np.nan], y=[np.nan, 7, np.nan]), path)
    assert Study.open(study.folder).runs.y.tolist() == [0.25, 7]


@pytest.mark.parametrize("copy", ["001.xlsx", "001 filled.csv", "Copy of 001.csv"])
def test_a_sheet_saved_under_another_name_counts_once(make, copy):
    study = make()
    sheet = read_table(path := study.write_sheet(PLAN))
    write_table(sheet.assign(y=[1, 2, np.nan]), path.with_name(copy))
    study = Study.open(study.folder)
    assert (len(study.runs), len(study.pending)) == (2, 1)
    write_table(sheet.assign(y=[1, 5, np.nan]), path)
    with pytest.raises(DataError, match="same planned run, but give 'y'"):
        Study.open(study.folder)


def test_recorded_results_leave_the_sheet_alone_and_follow_its_rows(make):
    study = make()
    path = study.write_sheet(PLAN, purpose="verify")
    written, study = path.read_bytes(), Study.open(study.folder)
    study.record("runs/001.csv:2", {"y": 25.0, "x": 1.51})
    study.record("runs/001.csv:4", failure="timed out")
    study = Study.open(study.folder)
    assert not len(study.runs) and study.verification.x.tolist() == [1.51]
    study.release()
    assert path.read_bytes() == written
    write_table(read_table(path)[::-1], path)
    study = Study.open(study.folder)
    assert study.runs.y.to_dict() == {"runs/001.csv:4": 25}
    assert study.failed[["x", "note"]].to_numpy().tolist() == [[3, "timed out"]] and study.pending.x.tolist() == [2.125]
    with pytest.raises(DataError, match="not a pending row"):
        study.record("runs/001.csv:4", {"y": 1})


def test_other_files_under_runs(make):
    study = make({"runs/~$001.xlsx": "lock", "runs/002.ods": "?", "runs/2026-01-05.csv": "x,y,x actual\n1,2,3\n"})
    assert "002.ods is not read" in study.notes[0] and "not used: 'x actual'" in study.notes[1]
    assert study.write_sheet(PLAN).name == "003.csv"


def test_a_table_from_outside_the_study_is_read_like_a_sheet(make, tmp_path):
    sheet = "X [kPa],x achieved [kPa],y,status\n100,110,1,\n200,,2,excluded\n300,,,\n"
    study, notes = make({"extra.csv": sheet}, x='unit = "bar"'), []
    assert study.read_points(tmp_path / "extra.csv", notes).x.tolist() == pytest.approx([1.1, 3])
    assert "extra.csv:3" in notes[0] and not len(study.runs)


@pytest.mark.parametrize("word", ["pending", "OK"])
def test_a_status_that_says_nothing_does_not_hide_a_failure(make, word):
    sheet = f"rank,x,y,status\n1,1,,{word}\n2,2,5,{word}\n"
    study = make({"runs/001.csv": sheet, "runs/001 copy.csv": sheet.replace(f"5,{word}", "5,failed")})
    study.record(study.pending.index[0], failure="timed out")
    assert sorted(Study.open(study.folder).failed.x) == [1, 2]


def test_a_result_is_not_recorded_under_a_rank_that_another_row_has(make):
    study = make({"runs/001.csv": "rank,x,y\n1,1,10\n1,2,\n2,3,\n,3,\n"})
    assert study.recordable.index.tolist() == ["runs/001.csv:4"]
    with pytest.raises(DataError, match="rank of its own"):
        study.record("runs/001.csv:3", {"y": 1})


def test_an_achieved_value_far_from_the_planned_one_is_noted(make):
    study = make({"runs/001.csv": "x,x_achieved,y\n1.5,1.9,25\n2.7,27,80\n9,,900\n"})
    [note] = study.notes
    assert "in runs/001.csv:3: 27 against 2.7" in note


@pytest.mark.parametrize("copy", ["runs/filled_001.csv", "runs/monday.xlsx", "runs/100 percent.csv", "elsewhere.csv"])
def test_a_copy_is_matched_to_its_sheet_by_its_rows(make, copy):
    study = make()
    sheet = read_table(path := study.write_sheet(PLAN))
    study.write_sheet(PLAN.assign(x=[1.5, 2, 2.5]))
    write_table(sheet.assign(y=[1, 2, np.nan])[::-1], study.folder / copy)
    study = make(rest="" if "/" in copy else f'[[new.files]]\npath = "{copy}"')
    assert len(study.runs) == 2
    assert study.recordable.index.tolist() == ["runs/001.csv:4", "runs/002.csv:2", "runs/002.csv:3", "runs/002.csv:4"]
    write_table(sheet.assign(y=[1, 2, np.nan]), path)
    assert len(Study.open(study.folder).runs) == 2
    write_table(sheet.assign(y=[1, 5, np.nan]), path)
    with pytest.raises(DataError, match="same planned run, but give 'y'"):
        Study.open(study.folder)


def test_a_copy_whose_settings_were_typed_over_is_known_by_its_predictions(make):
    sheet = "rank,x,y,y_predicted,model_hash\n1,{},{},25.31,sha:{}\n"
    tables = {"runs/001.csv": sheet.format(1.5, "", "a1"), "runs/day.csv": sheet.format(1.52, 26, "a1")}
    assert not len(make(tables).pending)
    assert len(make(tables | {"runs/day.csv": sheet.format(1.5, 26, "b2")}).pending) == 1


def test_a_copied_tab_counts_once_and_another_days_tab_counts_too(make):
    folder = make({"runs/notes.md": ""}).folder
    planned = PLAN.assign(rank=[1, 2, 3], y=np.nan)
    tabs = {"plan": planned, "plan (2)": planned.assign(y=[1, 2, 3]), "day 2": planned.assign(x=[1, 2, 2.5], y=4)}
    with pd.ExcelWriter(folder / "runs/001.xlsx") as book:
        for name, table in tabs.items():
            table.to_excel(book, sheet_name=name, index=False)
    study = Study.open(folder)
    assert (len(study.runs), len(study.pending)) == (6, 0)


def test_an_earlier_copy_of_a_typed_sheet_counts_once(make):
    typed = "x,y\n1,10\n2,41\n"
    study = make({"runs/day.csv": typed + "3,92\n", "runs/day - Copy.csv": typed, "runs/repeat.csv": "x,y\n1,10\n"})
    assert study.runs.index.tolist() == ["runs/day.csv:2", "runs/day.csv:3", "runs/day.csv:4", "runs/repeat.csv:2"]


def test_labels_of_runs_take_the_spelling_of_the_existing_rows(make, old):
    tables = {
        "old.csv": old.assign(nozzle=["1.5", "Wide", "Long"] * 6),
        "runs/a.csv": "x,nozzle,y\n1,1.50,1\n2,wide,2\n",
    }
    assert make(tables, rest="[inputs.nozzle]").runs.nozzle.tolist() == ["1.5", "Wide"]


def test_a_result_typed_under_the_achieved_setting_is_noted(make):
    assert "in runs/001.csv:2: 25 against 1.5" in make({"runs/001.csv": "x,x_achieved,y\n1.5,25,\n"}).notes[0]


@pytest.mark.parametrize(
    ("first", "counts"),
    [
        ({}, (2, 1)),
        ({"y": [1, np.nan, np.nan]}, (2, 1)),
        ({"y": [1.1, 2.1, 3]}, (5, 1)),
        ({"status": "skipped"}, (2, 1)),
    ],
)
def test_a_sheet_filled_in_under_the_next_number_is_a_copy_unless_the_first_was_closed(make, first, counts):
    study = make()
    sheet = read_table(path := study.write_sheet(PLAN, study.model()))
    write_table(sheet.assign(**first), path)
    write_table(sheet.assign(y=[1, 2, np.nan]), path.with_name("002.csv"))
    study = Study.open(study.folder)
    assert (len(study.runs), len(study.pending)) == counts
