import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from similitude import Study, read_table
from similitude.cli import main
from similitude.errors import DataError, SettingError
from similitude.study.draft import Choices, draft
from similitude.units import convert


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in the temporary folder, check its exit status, and return all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["similitude", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = "".join(capsys.readouterr())
        assert ended.value.code == status, printed
        return printed

    return run


@pytest.fixture
def model(make):
    study = make({"runs/a.csv": "x,y\n1.5,25\n2.5,69\n"}, x='unit = "bar"', y='unit = "N"')
    (model := study.model()).save(study.model_path)
    return model


def test_a_propeller_held_back_is_predicted(run, shared):
    data = shared / "yardstick/families/uiuc_propellers/data.csv"
    assert "with 6 runs, and 98 kept" in run("init", data, "--new", "apce_10x5", "--learn-from", 6, "--study", "s")
    run("fit", "s")
    run("predict", "s", "--points", data, "--output", "out.csv")
    table = read_table("out.csv").query("process == 'apce_10x5'")
    for name in ("thrust_coefficient", "power_coefficient"):
        assert np.sqrt(np.mean((table[name] - table[f"{name}_given"]) ** 2)) < 0.25 * table[name].std()


def test_guesses_on_measured_families_need_no_names(shared, tmp_path):
    for folder in (shared / "yardstick/families").iterdir():
        truth, table = json.loads((folder / "family.json").read_text()), pd.read_csv(folder / "data.csv")
        names = {name: f"c{place}" for place, name in enumerate(table.columns)}
        table.rename(columns=names).to_csv(tmp_path / "data.csv", index=False)
        guessed = draft([tmp_path / "data.csv"], tmp_path, Choices()).document
        assert guessed["process"] == "c0"
        for role in ("inputs", "configuration"):
            assert list(guessed[role]) == [names[name] for name in truth[role]], folder.name


@pytest.mark.parametrize(
    ("name", "inputs", "processes", "units"),
    [
        ("CLCD_Ladson_expdata.dat", ["alpha"], 3, {"alpha": "deg"}),
        ("NIST_Cone_25kW_1.csv", ["Time"], 1, {"HRR": "kW/m2"}),
        ("apce_10x7_pg0812_4007.txt", ["J"], 1, {}),
        ("turbofan_24k_1.csv", ["Mach Number", "Altitude", "Throttle"], 1, {"Thrust": "lbf", "T4": "degR"}),
    ],
)
def test_guesses_on_raw_files(run, shared, name, inputs, processes, units):
    run("init", shared / "raw_files" / name)
    study = Study.open()
    assert (study.inputs, study.existing.process.nunique()) == (inputs, processes)
    assert units.items() <= study.units.items()


def test_a_workbook_with_a_sheet_for_each_process(run, old):
    with pd.ExcelWriter("rigs.xlsx") as book:
        pd.DataFrame({"About": ["Two rigs"]}).to_excel(book, sheet_name="Notes", index=False)
        for (name, rows), header in zip(old.groupby("process"), ["Fuel Flow [g/s]", "fuel_flow (kg/s)"], strict=True):
            table = pd.DataFrame({"Run no": range(9), "x": rows.x, header: rows.y, "Date": "1 May"})
            table.to_excel(book, sheet_name=name, index=False)
    assert "numbers the rows" in run("init", "rigs.xlsx", "--tolerance", "2%")
    study = Study.open()
    assert (study.inputs, study.outputs, set(study.existing.process)) == (["x"], ["Fuel Flow"], {"a", "b"})
    assert study.existing["Fuel Flow"].tolist() == pytest.approx(old.y * np.repeat([1, 1000], 9))


def test_options_replace_the_guesses(run, old):
    old.assign(process=np.repeat([1.5, 2.5], 9), z=1.0).rename(columns={"process": "size"}).to_csv("a.csv", index=False)
    Path("mine.csv").write_text("x,y\n1,2\n")
    options = "--inputs Y --outputs x,z --configuration size=2 --unit x=kPa --runs mine.csv --method staged --new C"
    run("init", "a.csv", *options.split(), "--tolerance", "x=1 psi", "--tolerance", "3%", "--study", "deep/s")
    study = Study.open("deep/s")
    assert (study.inputs, study.outputs, study.configuration, len(study.runs)) == (["y"], ["x", "z"], {"size": 2}, 1)
    assert set(study.existing.process) == {"1.5", "2.5"} and study.settings.files[0].path == "../../a.csv"
    assert [tolerance.value for tolerance in study.tolerances.values()] == pytest.approx([6.894757, 3])


def test_names_stay_text_in_the_study_file(run, old):
    name, new = "a\"]\\ #'.{b} = 1", 'x"\n[outputs.evil]\x7f\x1b'
    old.rename(columns={"y": name}).to_csv("it's [1].csv", index=False)
    run("init", "it's [1].csv", "--new", new)
    assert (Study.open().outputs, Study.open().settings.new.name) == ([name], new)


def test_init_replaces_nothing_and_leaves_nothing_when_it_fails(run, old):
    old.to_csv("a.csv", index=False)
    assert "Did you mean 'process'" in run("init", "a.csv", "--process", "proces", status=2)
    assert "tolerance" in run("init", "a.csv", "--tolerance", "tight", "--study", "new/s", status=2)
    assert [path.name for path in Path().iterdir()] == ["a.csv"]
    Path("study.toml").write_text("mine")
    assert "already exists" in run("init", "a.csv", status=2)
    assert Path("study.toml").read_text() == "mine"


def test_points_are_converted_and_come_back_as_given(run, model):
    Path("points.csv").write_text("label,X (kPa),y\n=first,150,1\nsecond,250,2\n")
    assert "stale" not in run("predict", "--points", "points.csv", "--level", 0.8, "--output", "out.csv")
    table = read_table("out.csv")
    assert table[["label", "x", "y_given"]].to_numpy().tolist() == [["=first", 150, 1], ["second", 250, 2]]
    assert table.attrs["units"] == {"x": "kPa", "y": "N", "y_lower": "N", "y_upper": "N"}
    np.testing.assert_allclose(table.y_upper, model.predict({"x": [1.5, 2.5]}, level=0.8).y_upper)


def test_points_on_the_command_line(run, model):
    printed = run("predict", "--at", "x=200,900 kPa")
    assert f"{model.predict({'x': [2.0]}).y[0]:.6g}" in printed and "1 of 2 points lie outside" in printed
    assert len(run("predict", "--at", "x=1:3:1500").splitlines()) == 1501


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "--points FILE"),
        ("--at xx=1", "Did you mean 'x'"),
        ("--at x=1:2", "Cannot read"),
        ("--at x=" + "1000," * 50, "Cannot read"),
        ("--at x=0:1:999999999", "the limit is"),
        ("--at x=1K", "Cannot convert"),
        ("--at x=1 --at x=2", "given twice"),
        ("--at x=1 --level 95", "between 0 and 1"),
        ("--points bad.csv", "bad.csv, row 4: column 'x' holds '2..5'"),
        ("--points bad.csv --output bad.csv", "holds the points"),
        ("--at x=1 --output bad.csv", "does not hold earlier predictions"),
        *(
            (f"--at x=1 --output {name}", "keeps or reads")
            for name in ("old.csv", "old2.csv", "runs/b.csv", "model.json")
        ),
    ],
)
def test_predict_refuses(run, make, arguments, message):
    study = make(x='unit = "bar"')
    study.model().save(study.model_path)
    Path("bad.csv").write_text("x,label\n1,a\n2,b\n2..5,c\n")
    assert message in run("predict", *arguments.split(), status=2)


def test_a_stale_or_orphaned_model_still_predicts_and_says_so(run, model):
    Path("runs/b.csv").write_text("x,y\n2,44\n")
    assert "The model is stale" in run("predict", "--at", "x=2", "--output", "out.xlsx")
    Path("old.csv").unlink()
    assert "may be stale" in run("predict", "--at", "x=3", "--output", "out.xlsx")
    assert read_table("out.xlsx").x.tolist() == [3]
    Path("elsewhere").mkdir()
    assert "stale" not in run("predict", "elsewhere", "--model", shutil.copy("model.json", "m.json"), "--at", "x=2")


def test_plan_refits_only_when_the_saved_model_is_stale(run, model, tmp_path, monkeypatch):
    fits, fit = [], Study.model
    monkeypatch.setattr(Study, "model", lambda study, **choices: fits.append(study) or fit(study, **choices))
    run("plan")
    assert not fits
    assert model.hash[:12] in next((tmp_path / "runs").glob("0*.csv")).read_text()
    (tmp_path / "runs" / "a.csv").write_text("x,y\n1.5,25\n2.5,70\n")
    run("plan")
    assert len(fits) == 1


def test_predictions_in_batches_are_those_made_at_once(run, model, monkeypatch):
    monkeypatch.setattr("similitude.cli.predict.BATCH", 1)
    run("predict", "--at", "x=1:3:30000", "--output", "out.csv")
    table = read_table("out.csv")
    assert np.allclose(table["y_upper"], model.predict(table)["y_upper"], rtol=1e-6)


@pytest.mark.parametrize(("inputs", "expected"), [("phi,rpm", ["phi", "rpm"]), ("alpha, deg", ["alpha"])])
def test_a_column_named_like_a_unit_is_not_taken_for_one(tmp_path, inputs, expected):
    (path := tmp_path / "a.csv").write_text('phi,rpm,"alpha, deg",y\n1,2,3,4\n2,1,5,7\n3,3,4,9\n')
    assert list(draft([path], tmp_path, Choices(inputs=[inputs], outputs=["y"])).document["inputs"]) == expected


def test_files_of_one_name_in_several_folders_are_several_processes(run, make, old):
    tables = {f"{name}/data.csv": table[["x", "y"]] for name, table in old.groupby("process")}
    with pytest.raises(SettingError, match=r"a/data.csv and b/data.csv would both be the process 'data'"):
        make(tables, rest='[[files]]\npath = "*/data.csv"\nprocess_from = "file"')
    run("init", *tables, "--study", "s")
    assert Study.open("s").existing.process.unique().tolist() == ["a/data", "b/data"]


def test_run_sheets_start_the_next_study(run):
    header = "rank,x,x_achieved,y,y_predicted,status,purpose,model_hash\n"
    for name in "ab":
        rows = [f"{k},{k},{k}.25,{k * k + ord(name)},{k * k},,fit,sha:{name}\n" for k in range(1, 7)]
        Path(f"{name}.csv").write_text(header + "".join(rows) + f"7,7,,0,49,blow-out,fit,sha:{name}\n")
    run("init", "a.csv", "b.csv")
    study = Study.open()
    assert (study.inputs, study.outputs, study.existing.process.unique().tolist()) == (["x"], ["y"], ["a", "b"])
    assert study.existing.x.tolist() == [1.25, 2.25, 3.25, 4.25, 5.25, 6.25] * 2
    assert study.excluded.reason.tolist() == ["status 'blow-out'"] * 2


def test_a_stated_unit_holds_for_the_file_of_runs_too(run, old):
    old.rename(columns={"y": "y [kPa]"}).to_csv("old.csv", index=False)
    Path("new.csv").write_text("x,Y\n1,0.11\n")
    run("init", "old.csv", "--runs", "new.csv", "--unit", "y=bar")
    assert Study.open().runs.y.tolist() == pytest.approx([11])


def test_init_joins_a_table_in_inches_to_one_in_millimetres(run):
    Path("a.csv").write_text("x (in),y\n1,2\n2,4\n3,7\n4,9\n")
    Path("b.csv").write_text("x (mm),y\n25.4,2.2\n50.8,4.3\n76.2,7\n101.6,9.9\n")
    run("init", "a.csv", "b.csv", "--new", "c")
    assert Study.open().existing["x"].tolist() == pytest.approx([1, 2, 3, 4] * 2)


def two_workbooks(old, change):
    for name, table in (("one", old), ("two", change(old))):
        with pd.ExcelWriter(f"{name}.xlsx") as book:
            for tab, rows in table.groupby("process"):
                rows[["x", "y"]].to_excel(book, sheet_name=tab, index=False)
    return "one.xlsx", "two.xlsx"


@pytest.mark.parametrize(
    ("source", "names"),
    [("file/sheet", ["one/a", "one/b", "two/a", "two/b"]), ("file", ["one", "two"]), ("sheet", ["a", "b"])],
)
def test_tabs_of_one_name_in_two_workbooks_are_one_process_only_if_the_user_says_so(run, old, source, names):
    books = two_workbooks(old, lambda table: table.assign(y=1.5 * table.y))
    assert "one.xlsx and two.xlsx each have a sheet or zone 'a'" in run("init", *books, status=2)
    run("init", *books, "--process", source)
    existing = Study.open(".").existing
    assert (existing.process.unique().tolist(), len(existing)) == (names, 2 * len(old))


def test_workbooks_of_one_name_in_two_folders_are_not_merged(run, old):
    one, two = two_workbooks(old, lambda table: table.assign(y=1.5 * table.y))
    Path("later").mkdir()
    printed = run("init", one, Path(two).rename(Path("later", one)), "--process", "file/sheet", status=2)
    assert "would both give the process 'one/a'" in printed


def test_a_copy_of_a_workbook_counts_once(run, old):
    run("init", *two_workbooks(old, lambda table: table))
    assert len(Study.open(".").existing) == len(old)


def test_tables_side_by_side_can_each_be_a_process(make):
    entry = '[[files]]\npath = "pair.csv"\ncolumns = "{}"\nconstants = {{ process = "{}" }}\n'
    pair = {"pair.csv": "x,y,,x,y\n1,2,,1,3\n2,4,,,\n"}
    existing = make(pair, rest=entry.format("A:B", "c") + entry.format("D:E", "d")).existing
    assert existing.y.tail(3).to_dict() == {"pair.csv[A:B]:2": 2, "pair.csv[A:B]:3": 4, "pair.csv[D:E]:2": 3}


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y %I:%M %p", "%H:%M", "%d-%b", "%a %b %d, %Y", ""]
)
@pytest.mark.parametrize("days", [[0, 1, 2] * 6, [0] * 9 + [1] * 9])
def test_dates_and_times_get_no_role(tmp_path, old, spelling, days):
    when = pd.Series(pd.Timestamp("2024-03-01 09:30") + pd.to_timedelta(days, "D") * 1.125)
    table = old.rename(columns={"process": "engine"})
    table.insert(0, "Logged", when.dt.strftime(spelling) if spelling else when)
    table.to_parquet(path := tmp_path / "a.parquet")
    guessed = draft([path], tmp_path, Choices())
    assert (guessed.document["process"], list(guessed.document["inputs"])) == ("engine", ["x"])
    assert guessed.unused == {"Logged": "dates or times"}


def test_labels_that_the_new_runs_lack_are_no_input(run, old):
    old.assign(shift=["early", "late"] * 9).to_csv("old.csv", index=False)
    Path("new.csv").write_text("x,y\n1.5,25\n2.5,69\n")
    assert "not in the new runs" in run("init", "old.csv", "--runs", "new.csv")
    assert list(Study.open(".").inputs) == ["x"]


def test_a_loggers_mark_for_no_reading_is_not_learned_from(make, old):
    tables = {"old.csv": old.assign(y=old.y.mask(old.index == 3, -999))}
    with pytest.raises(DataError, match=r"old.csv, row 5: column 'y' holds -999, .* `missing`"):
        make(tables)
    assert len(make(tables, files='missing = ["-999"]').existing) == len(old) - 1
    assert make({"old.csv": old.assign(y=(-10 * old.y).mask(old.index == 3, -999))}).existing.y.iloc[3] == -999


def test_a_row_that_is_left_out_is_named_with_its_tab(run, old):
    with pd.ExcelWriter("old.xlsx") as book:
        for tab, rows in old.groupby("process"):
            pd.concat([rows[["x", "y"]], rows[["y"]].sum().to_frame().T]).to_excel(book, sheet_name=tab, index=False)
    printed = run("init", "old.xlsx")
    assert all(f"old.xlsx[{tab}]: Left out row 11: a summary" in printed for tab in "ab")


@pytest.mark.parametrize(("name", "first"), [("Datum", 45352), ("Test day", 20240301), ("Time stamp", 1.7e9)])
def test_dates_held_as_numbers_get_no_role(tmp_path, old, name, first):
    old.insert(0, name, first + old.index // 3)
    old.to_csv(path := tmp_path / "a.csv", index=False)
    assert draft([path], tmp_path, Choices()).unused == {name: "dates or times"}


def test_a_level_typed_in_two_ways_is_one(run, old):
    old.insert(1, "fuel", ["H2", "h2", "H2", "Jet A", "Jet A", "JetA"] * 3)
    old.to_csv("old.csv", index=False)
    run("init", "old.csv")
    assert Study.open(".").existing.fuel.value_counts().to_dict() == {"H2": 9, "Jet A": 9}


def test_a_process_named_in_its_first_row_only_is_told_so(run, old):
    old.assign(process=old.process.mask(old.process.duplicated())).to_csv("old.csv", index=False)
    assert "Name the process in every row" in run("init", "old.csv", status=2)


@pytest.mark.parametrize("files", [("a.csv", "b.csv"), ("b.csv", "a.csv"), ("b.csv", "--runs", "a.csv")])
def test_a_fraction_is_not_merged_with_a_percentage(run, files):
    Path("a.csv").write_text("x,eff\n1,0.5\n2,0.85\n3,0.75\n")
    Path("b.csv").write_text("x,eff %\n1,40\n2,80\n3,70\n")
    assert re.search("a.csv, column 'eff' has no unit.*--unit \"eff=-\"", run("init", *files, status=2))
    run("init", *files, "--unit", "eff=-")
    study = Study.open()
    values = convert(np.r_[study.existing.eff, study.runs.eff], study.units["eff"], "%")
    assert sorted(values) == pytest.approx([40, 50, 70, 75, 80, 85])


@pytest.mark.parametrize("levels", [[2.0, 2.5, 3.0], ["H2", "CH4", "C2H4"]])
def test_a_setting_typed_once_for_each_sweep_loses_no_runs(run, old, levels):
    full = old.assign(z=np.tile(np.repeat(levels, 3), 2))[["process", "z", "x", "y"]]
    full.assign(z=full.z.where(full.index % 3 == 0)).to_csv("old.csv", index=False)
    assert re.search("old.csv, row 3: column 'z' is empty.*fill_down=z", run("init", "old.csv", status=2))
    run("init", "old.csv", "--read", "fill_down=z")
    assert Study.open().existing.z.tolist() == full.z.tolist()


@pytest.mark.parametrize(("units", "expected"), [("", None), ("-,s,K,K\n", "K")])
def test_the_letter_of_a_probe_stays_in_its_name(run, old, units, expected):
    Path("old.csv").write_text(
        "process,x,Temp B,Temp C\n" + units + old.assign(w=old.y + 1).to_csv(header=False, index=False)
    )
    run("init", "old.csv")
    study = Study.open()
    assert (study.outputs, study.units.get("Temp C")) == (["Temp B", "Temp C"], expected)


def test_predictions_state_their_unit_where_the_name_suggests_another(run, old):
    old.rename(columns={"x": "p_kPa", "y": "T_C"}).to_csv("old.csv", index=False)
    Path("study.toml").write_text('format = 1\n[[files]]\npath = "old.csv"\n[inputs.p_kPa]\n[outputs.T_C]\nunit = "K"')
    run("fit")
    assert re.match(r"p_kPa \[bar\] +T_C \[K\]", run("predict", "--at", "p_kPa=0.02 bar"))
    run("predict", "--at", "p_kPa=0.02 bar", "--output", "out.csv")
    assert read_table("out.csv").attrs["units"] == {"p_kPa": "bar", "T_C": "K", "T_C_lower": "K", "T_C_upper": "K"}
