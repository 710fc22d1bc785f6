import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from similitude import Study
from similitude.campaign import studies
from similitude.errors import DataError, SettingError, UnitError

PRESSURES = {"kPa": lambda p: p, "psi": lambda p: p / 6.894757293168, "barg": lambda p: p / 100 - 1.01325}
TEMPERATURES = {"K": lambda t: t, "°C": lambda t: t - 273.15, "degF": lambda t: 1.8 * t - 459.67}
SPELLINGS = st.tuples(st.sampled_from(list(TEMPERATURES)), st.sampled_from(list(PRESSURES)), st.booleans())


def respelled(table, temperature, pressure, shout):
    columns = {"process": table.process, "x": TEMPERATURES[temperature](table.x), "y": PRESSURES[pressure](table.y)}
    headers = (
        ["PROCESS", f"X ({temperature})", f" Y [{pressure}]"]
        if shout
        else ["process", f"x [{temperature}]", f"y [{pressure}]"]
    )
    return pd.DataFrame(columns).set_axis(headers, axis=1)


@settings(max_examples=5, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(spellings=st.lists(SPELLINGS, min_size=3, max_size=3), seed=st.integers(0, 99))
def test_units_headers_and_row_order_leave_the_model_alone(make, old, spellings, seed):
    old = old.assign(x=100 * old.x + 200, y=old.y + 100)
    tables = {"old.csv": old[:9], "old2.csv": old[9:], "runs/a.csv": old[1:9:3].assign(process="new", y=old.y * 1.1)}
    lines = {"x": 'unit = "K"', "y": 'unit = "kPa"'}
    points = {"x": [320.0, 410.0, 490.0]}
    plain = make(tables, **lines).model().predict(points)
    mixed = {
        name: respelled(table.sample(frac=1, random_state=seed), *spelling)
        for (name, table), spelling in zip(tables.items(), spellings, strict=True)
    }
    pd.testing.assert_frame_equal(make(mixed, **lines).model().predict(points), plain, atol=0.003 * old.y.std(), rtol=0)


def test_results_come_in_the_study_unit(make, old):
    tables = {"old.csv": respelled(old.assign(y=old.y + 300), "K", "kPa", False)}
    absolute, gauge = (
        make(tables, y=f'unit = "{unit}"').model().predict({"x": [2.0]}).y[0] for unit in ("kPa", "barg")
    )
    assert gauge == pytest.approx(absolute / 100 - 1.01325, rel=1e-3)


def test_gauge_pressure_uses_the_atmosphere_of_its_file(make, old):
    lines = {"files": 'units = { y = "kPag" }', "y": 'unit = "kPa"'}
    standard = make(**lines)
    assert standard.existing.y.tolist() == pytest.approx(old.y + 101.325)
    assert "standard atmosphere" in standard.notes[0]
    lines["files"] += "\natmosphere = 90000"
    assert make(**lines).existing.y.tolist() == pytest.approx(old.y + 90)


def test_a_pressure_in_kelvin_is_an_error(make, old):
    with pytest.raises(UnitError, match=r"old.csv, column 'y'.*'K' to 'kPa'"):
        make({"old.csv": old.rename(columns={"y": "y [K]"})}, y='unit = "kPa"')


def test_a_file_without_a_unit_among_others_is_noted(make, old):
    study = make({"old.csv": old[:9].rename(columns={"y": "y [psi]"}), "old2.csv": old[9:]}, y='unit = "kPa"')
    assert "no unit in old2.csv, and is taken to be in kPa" in study.notes[0]


def test_headers_that_differ_only_in_case_stay_apart(make):
    study = make({"old.csv": "process,X,x,y\na,1,2,3\n"}, rest="[inputs.X]")
    assert study.existing[["X", "x"]].to_numpy().tolist() == [[1, 2]]
    with pytest.raises(DataError, match="not clear whether 'y' is"):
        make({"old.csv": "process,x,Y,y_\na,1,2,3\n"})


def test_values_from_file_names_constants_and_processes(make):
    study = make(
        {"old.csv": "process,x,y,rpm\nz,1,1,5\n", "sweeps/prop_10x7_b_4007.txt": "J y\n0.1 2\n0.2 3\n"},
        rest="""[inputs.rpm]\n[configuration.size]\n[processes.prop_10x7]\nsize = 10
        [[files]]\npath = "sweeps/*.txt"\nfrom_name = "{process}_{}_{rpm}"\nrename = { j = "x" }""",
    )
    expected = {"process": "prop_10x7", "size": 10, "x": 0.2, "rpm": 4007, "y": 3}
    assert study.existing.loc["sweeps/prop_10x7_b_4007.txt:3"].to_dict() == expected


def test_a_relative_may_lack_an_input_or_an_output(make, old):
    tables = {"old.csv": old[:9].assign(z=np.arange(9) % 3, w=old.y + 1), "old2.csv": old[9:]}
    study = make(tables, rest="[inputs.z]\n[outputs.w]")
    assert study.family().processes == ["a", "b"]
    assert study.notes == ("There is no column 'z' in old2.csv.", "There is no column 'w' in old2.csv.")


def test_no_row_goes_without_a_reason(make):
    table = "process,x,y\na,1,1\na,,2\na,3,N/A\na,4,leak\nb,5,5\nb,6,6\n"
    with pytest.raises(DataError, match=r"old.csv, row 5: column 'y' holds 'leak'"):
        make({"old.csv": table})
    rules = '[[exclude]]\nrows = ["old.csv:5"]\nreason = "leak"\n'
    rules += '[[exclude]]\nprocess = "b"\nwhere = "x > 5"\nreason = "high"'
    study = make({"old.csv": table}, rest=rules)
    reasons = {3: "no value for 'x'", 4: "no value for any output", 5: "leak", 7: "high"}
    assert study.excluded.reason.to_dict() == {f"old.csv:{line}": reason for line, reason in reasons.items()}
    assert study.existing.x.tolist() == [1, 5]
    assert "Excluded 4 of 6 rows" in study.notes[-1]


def test_a_derived_ratio_is_the_same_in_any_units(make):
    tables = {
        "old.csv": "process,x,p [barg],q [kPa]\na,1,1,402.65\na,2,1,0\n",
        "old2.csv": "process,x,p [Pa],q [bar]\nb,1,1e5,4\n",
    }
    study = make(tables, rest='[derived]\ny = "p / q"')
    assert study.existing.y.tolist() == pytest.approx([0.5, 0.25])
    assert "y = p / q has no finite value in old.csv:3." in study.notes


def test_a_held_back_process_gives_the_runs_and_the_configuration(make, old):
    rest = '[configuration.size]\n[new]\nname = "b"\nlearn_from = 3'
    for seed in range(3):
        study = make({"old.csv": old.assign(size=np.repeat([1, 2], 9)).sample(frac=1, random_state=seed)}, rest=rest)
        assert set(study.existing.process) == {"a"} and study.configuration == {"size": 2}
        assert sorted(study.runs.x) == [1, 2, 3] and len(study.verification) == 6


def test_runs_of_another_process_are_not_taken_for_new_ones(make, old):
    with pytest.raises(DataError, match="is a run of 'a'"):
        make({"runs/all.csv": old})


@pytest.mark.parametrize(
    ("stated", "column", "expected"),
    [("'1 %'", "", 2), ("'0.01 bar'", "", 1), ("'u'", "u [Pa]", 0.003), ("'u'", "u [%]", 6), ("'u'", "u", 300)],
)
def test_uncertainties_reach_the_model_in_the_output_unit(make, stated, column, expected):
    study = make({"runs/a.csv": f"x,y [bar],{column or 'note'}\n2,2,3\n"}, y=f'unit = "kPa"\nuncertainty = {stated}')
    assert study.model().measured.sd[0, 0] == pytest.approx(expected)


def test_limits_and_cost_see_the_configuration_and_derived_columns(make, old):
    rest = '[configuration.size]\n[new.configuration]\nsize = 2\n[derived]\nload = "x * size"'
    study = make({"old.csv": old.assign(size=1)}, top='limits = ["load <= 4"]\ncost = "load - 1"', rest=rest)
    points = pd.DataFrame({"x": [1, 2, 3]})
    assert study.allowed(points).tolist() == [True, True, False]
    space, model = studies.space(study), study.model()
    assert space.costs(model, points).tolist() == [1, 3, 5]
    with pytest.raises(SettingError, match="must be above zero"):
        space.costs(model, points - 1)


def test_a_model_is_stale_only_when_what_it_learned_from_changes(make, old):
    runs = {"runs/a.csv": "x,y\n2,44\n"}
    model = make(runs).model()
    assert not make(runs | {"old.csv": old[::-1], "runs/b.csv": "x,y\n3,\n"}, y="tolerance = 1").is_stale(model)
    assert make({"runs/a.csv": "x,y\n2,45\n"}).is_stale(model)
    assert make(runs | {"old.csv": old[1:]}).is_stale(model)
    assert make(runs, top='method = "staged"').is_stale(model)


def test_the_saved_study_of_format_1_opens_anywhere_and_is_the_one_in_the_docs(tmp_path):
    here = Path(__file__).parent
    study = Study.open(shutil.copytree(here / "format_1", tmp_path / "moved"))
    documented = re.search(r"```toml\n(.*?)```", (here.parents[1] / "docs/study.md").read_text("utf-8"), re.DOTALL)
    assert study.settings == type(study.settings).parse(documented[1])
    assert study.existing.groupby("article").size().to_dict() == {"Rig A": 11, "Rig B": 5, "rig_c": 12}
    sizes = [len(table) for table in (study.runs, study.verification, study.pending, study.failed, study.excluded)]
    assert sizes == [4, 1, 1, 1, 3]
    # Every table was made from recovery = 0.5 - 0.3 phi + 0.01 area ratio, with pt0 = 1 MPa.
    for table in (study.existing, study.runs, study.verification):
        recovery = 0.5 - 0.3 * table.phi + 0.01 * table.area_ratio
        np.testing.assert_allclose(table[["recovery", "pt4"]], np.outer(recovery, [1, 1000]), rtol=1e-4)
    assert not study.is_stale(study.model())


def test_processes_that_look_like_one_number_stay_apart(make):
    assert make({"old.csv": "Process,x,y\n1.1,1,1\n1.10,1,2\n"}).existing.process.tolist() == ["1.1", "1.10"]


def test_a_bare_number_among_percentages_is_refused(make):
    with pytest.raises(DataError, match="30"):
        make({"old.csv": "process,x,y\na,1,25%\na,2,30\na,3,35%\n"})


def test_a_copy_of_a_table_counts_once(make, old):
    study = make({"old - Copy.csv": old[::-1]})
    assert len(study.existing) == 18 and study.notes == (
        "old - Copy.csv only repeats rows of old.csv. Each counts once.",
    )


def test_a_copied_file_is_not_another_process(make, old):
    a, b = old[:9][["x", "y"]], old[9:][["x", "y"]]
    study = make({"old.csv": a, "old (2).csv": a, "old b.csv": b}, files='process_from = "file"')
    assert sorted(study.existing.process.unique()) == ["old", "old b"]


def test_a_process_is_one_whatever_its_case_and_spacing(make):
    rows = "process,x,y\nRig A,1,1\nRig A,2,2\nrig_a,3,3\n1 12,1,4\n11 2,1,5\nRig D,1,6\nRIG D,2,7\n"
    study = make({"old.csv": rows}, rest='[new]\nname = "Rig D"')
    assert study.existing.process.tolist() == ["Rig A"] * 3 + ["1 12", "11 2"] and study.runs.y.tolist() == [6, 7]
    assert (
        make({"old.csv": rows}, rest='[processes."Rig A"]\n[processes.rig_a]').existing.process[2:3].item() == "rig_a"
    )


def test_a_failed_row_of_the_new_process_in_a_table_is_no_run(make):
    rows = "process,x,y,Status\na,1,1,valid\na,2,2,\nd,1,3,valid\nd,2,0,failed\n"
    study = make({"old.csv": rows}, rest='[new]\nname = "d"')
    assert (len(study.existing), study.runs.y.tolist(), study.failed.x.tolist()) == (2, [3], [2])
    study = make({"old.csv": rows}, files='rename = { Status = "verdict" }', rest='[new]\nname = "d"')
    assert len(study.runs) == 2


@pytest.mark.parametrize(("words", "where"), [(("good", "leak"), 'status == "leak"'), ((0, 1), "status > 0")])
def test_an_exclusion_can_read_a_status_of_any_kind(make, old, words, where):
    rest = f"[new]\nname = 'b'\n[[exclude]]\nwhere = '{where}'\nreason = 'r'"
    study = make({"old.csv": old.assign(status=[words[1], *[words[0]] * 17])}, rest=rest)
    assert (len(study.existing), len(study.runs)) == (8, 9)


@pytest.mark.parametrize("files", ["", 'units = { y = "%" }'])
def test_cells_with_a_per_cent_sign_join_a_column_in_per_cent(make, files):
    tables = {"old.csv": "process,x,y [%]\na,1,80\n", "old2.csv": "process,x,y\nb,1,81%\n", "runs/a.csv": "x,y\n1,82%"}
    study = make(tables, files=files)
    assert [*study.existing.y, *study.runs.y] == pytest.approx([80, 81, 82])
    assert not make({"old.csv": "process,x,y\na,1,0.8\n", "old2.csv": tables["old2.csv"]}).units


def test_an_uncertainty_with_a_per_cent_sign_is_a_share_of_the_reading(make):
    assert make({"runs/a.csv": "x,y,u\n2,50,4%\n"}, y='uncertainty = "u"').runs.u.tolist() == pytest.approx([2])


def test_a_file_without_a_unit_is_refused_if_its_numbers_are_of_another_size(make, old):
    stated = {"old.csv": old[:9].rename(columns={"y": "y [N]"})}
    assert not make(stated | {"old2.csv": old[9:]}).notes
    with pytest.raises(UnitError, match=r"old2.csv, column 'y' has no unit.* another size than in old.csv"):
        make(stated | {"old2.csv": old[9:].assign(y=old.y / 1000)})


def test_fractions_typed_under_a_per_cent_header_are_refused_until_their_unit_is_told(make, old):
    tables = {"old.csv": old.assign(y=60 + old.y / 4).rename(columns={"y": "y [%]"})}
    sheet = "rank,x,y [%]\n1,1,0.64\n2,2,0.71\n"
    with pytest.raises(UnitError, match=r"runs/001.csv, column 'y' is in per cent, but seems to hold fractions"):
        make(tables | {"runs/001.csv": sheet})
    confirmed = '[[new.files]]\npath = "runs/001.csv"\nunits = { y = "%" }'
    assert make(tables, rest=confirmed).runs.y.tolist() == pytest.approx([0.64, 0.71])
    assert make(tables | {"runs/001.csv": sheet.replace("%", "-")}).runs.y.tolist() == pytest.approx([64, 71])


def test_a_run_in_a_dead_corner_is_not_taken_for_a_fraction(make, old):
    table = old.assign(y=(60 + old.y / 4).mask(old.x == 1, 2)).rename(columns={"y": "y [%]"})
    assert make({"old.csv": table, "runs/001.csv": "rank,x,y [%]\n1,1,0.7\n"}).runs.y.tolist() == [0.7]


def test_a_run_sheet_or_one_wild_cell_does_not_put_a_table_in_another_unit(make, old):
    assert len(make({"runs/001.csv": "rank,x,y [N]\n1,2,0.4\n"}, y='unit = "N"').existing) == 18
    wild = old[9:].assign(y=old.y.mask(old.x == 2, 48_000))
    assert len(make({"old.csv": old[:9].rename(columns={"y": "y [N]"}), "old2.csv": wild}).existing) == 18


def test_a_difference_of_temperature_is_not_shifted_unnoticed(make):
    tables, rest = {"old.csv": "process,x,y,dT [°C]\na,1,2,20\n"}, '[outputs.dT]\nunit = "K"'
    assert "If it is a difference" in make(tables, rest=rest).notes[0]
    study = make(tables, rest=rest, files='units = { dT = "delta_degC" }')
    assert study.existing.dT.tolist() == [20] and "difference" not in " ".join(study.notes)


def test_runs_in_another_configuration_are_noted(make, old):
    tables = {"old.csv": old.assign(size=1), "runs/a.csv": "x,size,y\n1,2,2\n2,2.01,3\n2.5,2,4\n3,3,5\n"}
    [note] = make(tables, rest="[configuration.size]").notes
    assert "but is 3.0 in runs/a.csv:5." in note


def test_labels_are_kept_as_written_and_matched_whatever_their_case(make):
    table = "Build,wall,x,trip,y\n1.1,Steel,1,none,1\n1.1,Steel,2,60,2\n1.10,STEEL,1,80,3\n"
    rest = '[inputs.trip]\ncategories = ["none", "60", "80"]\n[configuration.wall]\n[new.configuration]\nwall = "steel"'
    study = make({"old.csv": table}, files='process_from = "Build"', rest=rest)
    assert study.existing[["process", "trip"]].to_numpy().tolist() == [["1.1", "none"], ["1.1", "60"], ["1.10", "80"]]
    assert {*study.existing.wall, study.configuration["wall"]} == {"Steel"}


@pytest.mark.parametrize("mark", [9999, 9.9e37])
def test_an_instruments_overload_is_not_learned_from(make, old, mark):
    with pytest.raises(DataError, match=r"row 5: .* loggers write for no reading"):
        make({"old.csv": old.assign(y=old.y.mask(old.index == 3, mark))})
    assert make({"runs/a.csv": "x,y\n1,9999\n"}).runs.y.tolist() == [9999]


def test_two_stars_in_a_path_reach_every_folder_under_it(make):
    tables = {f"{folder}/t.csv": f"process,x,y\n{folder},1,{len(folder)}\n" for folder in ("d", "d/e", "d/e/f")}
    assert set(make(tables, rest='[[files]]\npath = "d/**/*.csv"').existing.process) >= {"d", "d/e", "d/e/f"}


def test_a_renamed_column_is_filled_down_but_not_where_it_says_that_it_has_no_value(make):
    table = "process,ER,y\na,1,1\na,,2\na,N/A,3\na,2,4\na,,5\n"
    study = make({"old.csv": table}, files='rename = { ER = "x" }\nfill_down = ["x"]')
    assert study.existing[["x", "y"]].to_numpy().tolist() == [[1, 1], [1, 2], [2, 4], [2, 5]]


def test_a_sheets_column_is_not_taken_for_a_misspelt_input(make, old):
    study = make({"old.csv": old.assign(power=np.arange(18) % 3)}, y='unit = "%"', rest="[inputs.power]")
    assert not study.is_stale(study.model())


def test_the_remedy_for_one_tab_without_a_unit_does_not_overrule_the_others(make, old, tmp_path):
    with pd.ExcelWriter(tmp_path / "rigs.xlsx") as book:
        old[:9].assign(y=old.y / 100).to_excel(book, sheet_name="a", index=False)
        old[9:].rename(columns={"y": "y %"}).to_excel(book, sheet_name="b", index=False)
    with pytest.raises(UnitError, match=r"rigs.xlsx\[a\].* Head the column 'y \[-\]'\.$"):
        make({"old.csv": "process,x,y\n"}, files='[[files]]\npath = "rigs.xlsx"')


def test_a_setting_on_a_row_of_its_own_heads_a_sweep(make):
    tables = {"old.csv": "process,x,y\na,1,\na,,1\na,,2\na,2,\na,,4\na,,5\n"}
    with pytest.raises(DataError, match=r"old.csv, row 3: column 'x' is empty.*fill_down"):
        make(tables)
    assert make(tables, files='fill_down = ["x"]').existing.x.tolist() == [1, 1, 2, 2]
