"""What people add to a table by hand: a second table beside it, averages in it, and ditto marks."""

from itertools import zip_longest

import numpy as np
import pandas as pd
import pytest
from openpyxl.styles import Font

from similitude import SimilitudeError, read_table
from similitude.tables import TableWarning, write_table

pytestmark = pytest.mark.filterwarnings("error")

NAMES, BODY = "rig,phi,thrust\n", "A,0.2,11.5\nA,0.4,14.25\nA,0.9,20.5\n"
RUNS = NAMES + BODY
MORE = "B,0.3,31.5\nB,0.5,34.5\nB,0.6,40.5\n"


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("phi,thrust,,mach,drag\n1,2,,3,4\n2,5,,4,7\n", {"mach": [3, 4], "drag": [4, 7]}),
        ("phi,thrust,,probe,gain\n1,2,,p1,4\n2,5,,,\n", {"probe": ["p1"], "gain": [4]}),
        ("phi,thrust,,,\n1,2,,mach,drag\n2,5,,3,4\n,,,4,7\n", {"mach": [3, 4], "drag": [4, 7]}),
    ],
)
def test_tables_side_by_side_are_read_one_at_a_time(saved, workbook, text, right):
    for path in (saved(text), workbook({"data": [line.split(",") for line in text.split()]})):
        with pytest.raises(SimilitudeError, match=r'side by side. Set columns = "A:B" or "D:E" .* "A:E"'):
            read_table(path)
        assert read_table(path, columns="A:B").to_dict("list") == {"phi": [1, 2], "thrust": [2, 5]}
        assert read_table(path, columns="d:e").to_dict("list") == right


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("rig,a,b,,c,d\nA,1,2,,3,4\nB,2,5,,4,7\n", {}),
        ("a,b,c,d,,by,note\n1,2,3,4,,Ann,leak\n2,5,4,7,,,\n", {}),
        ("a,b,,c,d\n1,2,,3,4\n2,5,,4,7\n", {"columns": "A:AB"}),
    ],
)
def test_an_empty_column_within_one_table(saved, text, options):
    assert read_table(saved(text), **options)[list("abcd")].to_numpy().tolist() == [[1, 2, 3, 4], [2, 5, 4, 7]]


@pytest.mark.parametrize(
    "text",
    [
        "x,y,x,z\n1,2,3,4\n2,5,4,7\n",
        "x [m],y [N],X [m],Y [lbf]\n1,2,3,4\n2,5,4,7\n",
        "x_A,y_A,x_B,y_B\n1,2,3,4\n2,5,4,7\n3,9,,\n",
        "Rig A,,Rig B,\nx,y,x,y\n1,2,3,4\n2,5,4,7\n3,9,,\n",
        "phi,thrust,mach,drag\n1,2,3,4\n2,5,4,7\n,,5,9\n",
    ],
)
def test_tables_that_touch_are_read_one_at_a_time(saved, text):
    with pytest.raises(SimilitudeError, match=r'column 3, .* side by side. Set columns = "A:B" or "C:D"'):
        read_table(saved(text))
    assert read_table(saved(text), columns="C:D").to_numpy().tolist()[:2] == [[3, 4], [4, 7]]


@pytest.mark.parametrize(
    "text",
    [
        "phi,mach,thrust,drag\n1,2,3,4\n2,5,4,7\n3,9,,\n",
        "x [in],y [in],x [mm],y [mm]\n1,2,25.4,50.8\n2,5,50.8,127\n3,9,76.2,228.6\n",
        "p1,T1,p2,T2\n1,2,3,4\n2,5,4,7\n3,9,5,\n",
        "build,area,phi,thrust\n1,1.5,3,4\n,,4,7\n,,5,9\n",
        "run,date,phi,thrust\n1,2024-03-01,3,4\n2,2024-03-01,4,7\n,,5,9\n",
        "rank,phi,phi_achieved,thrust,purpose\n1,2,2.1,4,fit\n2,5,4.9,7,fit\n,,3.2,9,\n",
    ],
)
def test_columns_that_end_early_or_have_like_names_are_one_table(saved, text):
    assert len(read_table(saved(text))) == 3


def beside(right):
    left = ["rig,phi,thrust", *BODY.split(), "B,0.3,31.5", "B,0.5,34.75", "B,0.6,40.5"]
    return "".join(f"{one},{other}\n" for one, other in zip_longest(left, right.split(), fillvalue=","))


@pytest.mark.parametrize(
    "right", ["article,area A,1.5 B,2", "item,value Ambient,21.5 Humidity,40", "volts,load 0,1 2,99 4,203 6,298"]
)
def test_a_short_table_with_a_key_of_its_own_is_not_part_of_the_one_it_touches(saved, right):
    with pytest.raises(SimilitudeError, match=r'side by side. Set columns = "A:C" or "D:E"'):
        read_table(saved(beside(right)))


@pytest.mark.parametrize(
    "right",
    [
        "T,p 310,1.5 325,1.7 371,1.8 390,2.5",
        "by,p Ann,1.5 Ann,1.7 Bo,1.8",
        "day,p 2024-03-01,1.5 2024-03-02,1.7",
        "shot,p 11,1.5 12,1.7 13,1.8 14,2.5",
    ],
)
def test_results_that_stop_early_are_part_of_the_table(saved, right):
    assert read_table(saved(beside(right))).shape == (6, 5)


@pytest.mark.parametrize("columns", ["E", "G:E", 3, "1:3"])
def test_columns_are_given_by_their_letters(saved, columns):
    with pytest.raises(SimilitudeError, match="The setting columns is"):
        read_table(saved(RUNS), columns=columns)


@pytest.mark.parametrize(
    "text",
    [
        RUNS + MORE + ",0.483,25.46\n",
        RUNS + MORE + ",,152.75\n",
        RUNS + MORE + "\nall,0.4833333333333333,152.75\n",
        RUNS + ",0.5,15.42\n" + MORE + ",0.47,35.5\n,,\n,0.48,25.46\n",
        RUNS + MORE + ",0.47,35.5\n",
        RUNS + "\n" + MORE + ",0.47,35.5\n",
    ],
)
def test_means_and_sums_without_a_label_are_not_runs(saved, text):
    with pytest.warns(TableWarning, match="a summary of the rows above"):
        table = read_table(saved(text))
    pd.testing.assert_frame_equal(table, read_table(saved(RUNS + MORE)))


@pytest.mark.parametrize("tail", ["A,0.5,15.42\n", "Ø,0.5,15.42\n", ",0.5,15.42\n,0.36,4.6\n"])
def test_means_that_could_be_a_run_ask_for_the_last_row(saved, tail):
    with pytest.raises(SimilitudeError, match=r"line 5: .* means or sums .* last_row = 4 to leave it out"):
        read_table(saved(RUNS + tail))
    assert len(read_table(saved(RUNS + tail), last_row=5)) == 4


@pytest.mark.parametrize(
    "text",
    [
        "Mean,0.483,25.46\nSD,0.25,11.8\n" + BODY + MORE,
        "Total,,152.75\n" + BODY + MORE,
        ",0.483,25.46\n,0.25,11.8\n" + BODY + MORE,
        "all,0.483,25.46\n\n" + BODY + MORE,
        "A Average,0.5,15.42\n" + BODY + "B Average,0.47,35.5\n" + MORE,
        "Mean,0.483,25.46\n" + BODY + MORE + "Total,2.9,152.75\n",
    ],
)
def test_means_and_sums_over_the_runs_are_not_runs(saved, text):
    with pytest.warns(TableWarning, match="a summary of the rows"):
        table = read_table(saved(NAMES + text))
    pd.testing.assert_frame_equal(table, read_table(saved(RUNS + MORE)))


@pytest.mark.parametrize("first", ["A,0.5,15.42\n", "Average,0.6,17\n"])
def test_a_first_row_that_could_be_a_run_or_a_summary_is_refused(saved, first):
    with pytest.raises(SimilitudeError, match=r"line 2: .* rows below. Start it with # .* last_row = 5 to keep it"):
        read_table(saved(NAMES + first + BODY))
    assert len(read_table(saved(NAMES + first + BODY), last_row=5)) == 4
    with pytest.warns(TableWarning, match="line 2: commented out"):
        assert len(read_table(saved(NAMES + "#" + first + BODY))) == 3


@pytest.mark.parametrize(
    "rows",
    [
        "0.50,15.01 0.20,12.00 0.35,13.52 0.65,16.49 0.80,18.03",
        "0.20,12.00 0.35,13.52 0.65,16.49 0.80,18.03 0.50,15.01",
        "total,7.5 total,8.5 static,2.5 static,3.5",
        "0,0 1,2 2,4 3,6",
        "100,0.2 200,0.2 100,0.8 200,0.8 150,0.5",
        "0.2,1.5 0.4,1.9 0.9,3.5 0.5,",
        "5.1,10.1 5.3,10.3 5.2,10.2 5.2,10.2",
    ],
)
def test_a_run_that_is_a_mean_or_sum_by_design_or_luck_is_kept(saved, rows):
    assert len(read_table(saved("x,y\n" + rows.replace(" ", "\n")))) == len(rows.split())


@pytest.mark.parametrize("row", ["Accuracy (±),0.01,0.5\n", "Std dev,0.25,11.8\n", "Channel,101,102\n"])
def test_rows_that_describe_the_columns_are_not_runs(saved, row):
    clean = read_table(saved(RUNS + MORE))
    for text in (NAMES + row + BODY + MORE, RUNS + MORE + row):
        with pytest.warns(TableWarning, match="a description of the columns"):
            pd.testing.assert_frame_equal(read_table(saved(text)), clean)


def test_a_word_among_numbered_runs_is_suspect_only_if_its_values_lie_beyond_theirs(saved):
    runs = "run,x,y\n1,0.2,11.5\n2,0.4,14.25\n3,0.9,20.5\n"
    with pytest.raises(SimilitudeError, match=r"line 5: 'Gain 2 50' may not be a run.* last_row = 5 to keep it"):
        read_table(saved(runs + "Gain,2,50\n"))
    assert len(read_table(saved(runs + "Gain,2,50\n"), last_row=5)) == 4
    assert len(read_table(saved(runs + "repeat,0.9,20.25\n"))) == 4
    assert len(read_table(saved("shape,x\nchannel,1\npipe,2\npipe,3\nchannel,5\n"))) == 4


def test_means_at_either_end_of_a_long_table_are_seen(saved):
    table = pd.DataFrame(np.random.default_rng(0).random((9000, 2)), columns=["x", "y"])
    with pytest.raises(SimilitudeError, match=r"line 9002: .* means or sums"):
        read_table(saved(table.to_csv(index=False) + "{:.6f},{:.6f}\n".format(*table.mean())))
    with pytest.raises(SimilitudeError, match=r"line 2: .* summary of the rows below"):
        read_table(saved("x,y\n{:.6f},{:.6f}\n".format(*table.mean()) + table.to_csv(index=False, header=False)))


@pytest.mark.parametrize("mark", ['""""', "''", "”", "〃", "Ditto", "same", "Same as above"])
def test_a_ditto_mark_stands_for_the_cell_above(saved, mark):
    table = read_table(saved(f"rig,area,x\nA,1.5,1\n{mark},{mark},2\n{mark},{mark},4\nB,2.5,1\n{mark},{mark},2\n"))
    assert table.to_dict("list") == {"rig": list("AAABB"), "area": [1.5] * 3 + [2.5] * 2, "x": [1, 2, 4, 1, 2]}


def test_a_ditto_mark_late_in_a_long_table(saved):
    table = read_table(saved("rig,x\n" + "".join(f"Rig A,{k}.25\n" for k in range(30_000)) + "ditto,7.5\n"))
    assert set(table["rig"]) == {"Rig A"}


def test_same_may_be_a_level(saved, tmp_path):
    path = saved("swirl,x\nopposite,1\nsame,2\n")
    with pytest.raises(SimilitudeError, match=r"line 3, column 'swirl': .*ditto = true"):
        read_table(path)
    assert read_table(path, ditto=True)["swirl"].tolist() == ["opposite"] * 2
    table = read_table(path, ditto=False).assign(rig=["a", '"'])
    for name in ("ours.csv", "ours.xlsx"):
        write_table(table, tmp_path / name)
        assert read_table(tmp_path / name).to_dict("list") == {
            "swirl": ["opposite", "same"],
            "x": [1, 2],
            "rig": ["a", '"'],
        }
    assert read_table(saved("swirl,x\nsame,1\nopposite,2\nsame,4\n"))["swirl"].tolist() == ["same", "opposite", "same"]


@pytest.mark.parametrize("name", ["A", "Rig A"])
def test_ditto_marks_between_spaces(saved, name):
    table = read_table(saved(f'rig   fuel   x\n{name}   H2   1\n"   "   2\n"   CH4   4\n'))
    assert table.to_dict("list") == {"rig": [name] * 3, "fuel": ["H2", "H2", "CH4"], "x": [1, 2, 4]}


def test_tables_under_different_titles_are_not_joined_unasked(saved):
    path = saved("# Day 1\nx,y\n1,2\n2,5\n\n# Day 2\nx,y\n1,3\n2,7\n")
    with pytest.raises(SimilitudeError, match=r"line 6: 'Day 2' .* sections = true .* = false .* last_row = 5"):
        read_table(path)
    assert read_table(path, last_row=5)["y"].tolist() == [2, 5]
    assert read_table(path, header=7)["y"].tolist() == [3, 7]
    with pytest.warns(TableWarning, match="the header again"):
        assert read_table(path, sections=False)["y"].tolist() == [2, 5, 3, 7]
    with pytest.warns(TableWarning, match="the header again"):
        assert len(read_table(saved(2 * "# Rig A\nx,y\n1,2\n2,5\n"))) == 4


def test_numbers_that_are_struck_through_are_not_read(workbook):
    def struck(*places):
        def change(book):
            for place in places:
                book["a"][place].font = Font(strike=True)

        return workbook({"a": [["x", "y"], [1, 2.5], [2, 99], [3, 4.5]]}, change)

    with pytest.warns(TableWarning, match="row 3: commented out"):
        assert read_table(struck("A3", "B3")).to_dict("list") == {"x": [1, 3], "y": [2.5, 4.5]}
    with pytest.raises(SimilitudeError, match=r"row 3, column 'y': '99 \(struck out\)' is not a number"):
        read_table(struck("B3"))
