"""Titles such as Rig A and Rig B among a table's rows."""

import pytest

from similitude import SimilitudeError, read_table
from similitude.study.draft import Choices
from similitude.study.start import start
from similitude.tables import TableWarning, read_sheets

pytestmark = pytest.mark.filterwarnings("error")

NAMES = "run,phi,thrust\n"
A, B = "1,0.2,11.5\n2,0.4,14.25\n3,0.9,20.5\n", "1,0.3,31.5\n2,0.5,34.5\n3,0.6,40.5\n"
THRUST = [11.5, 14.25, 20.5, 31.5, 34.5, 40.5]
DATED = ["".join(f"2024-03-0{row}\n" for row in rows.split()) for rows in (A, B)]


@pytest.fixture(params=["text", "workbook"])
def table(request, saved, workbook):
    def save(text):
        return saved(text) if request.param == "text" else workbook({"S": [r.split(",") for r in text.splitlines()]})

    return save


@pytest.mark.parametrize(
    "text",
    [
        f"{NAMES}Rig A,,\n{A}Rig B,,\n{B}",
        f"{NAMES}\nRig A\n\n{A}\nRig B\n\n{B}",
        f"{NAMES}# Rig A\n{A}# cooled down\n# Rig B\n{B}",
        f"{NAMES}# Rig = A\n{A}# Rig: B\n{B}",
        f"{NAMES}--- Rig A ---\n{A}--- Rig B ---\n{B}",
        f"{NAMES},Rig A,\n{A},Rig B,\n{B}",
        f"{NAMES},-,N\nRig A\n{A}Rig B\n{B}",
        f"Hot fire\nRig A\n{NAMES}{A}\nRig B\n{B}",
        f"Rig A\n{NAMES}{A}\nRig B\n{NAMES}{B}",
        f"Rig:,A\nArea,1.5\n{NAMES}{A}\nRig:,B\nArea,2.5\n{NAMES}{B}",
        f"date,phi,thrust\nRig A\n{DATED[0]}Rig B\n{DATED[1]}",
        "phi,thrust\nRig A\n0.2,11.5\n0.4,14.25\n0.9,20.5\nRig B\n0.3,31.5\n0.5,34.5\n0.6,40.5\n",
    ],
)
def test_titles_that_name_articles_divide_the_table(table, text):
    found = read_table(table(text))
    assert (found["section"].tolist(), found["thrust"].tolist()) == (["Rig A"] * 3 + ["Rig B"] * 3, THRUST)


def test_sections_between_spaces_keep_their_lines(saved):
    sheets = read_sheets(saved(f"# {NAMES}# Rig 1\n{A}\n# Rig 2\n{B}".replace(",", " ")))
    assert [(s.name, s.lines.tolist(), s.warnings) for s in sheets] == [
        ("Rig 1", [3, 4, 5], ()),
        ("Rig 2", [8, 9, 10], ()),
    ]


@pytest.mark.parametrize(
    ("text", "first", "second"),
    [
        (f"{NAMES}Baseline\n{A}Long nozzle\n{B}", "Baseline", "Long nozzle"),
        (f"{NAMES}# Baseline\n{A}# Long nozzle\n{B}", "Baseline", "Long nozzle"),
        (f"# Mach 2\n{NAMES}{A}# Mach 3\n{B}", "Mach 2", "Mach 3"),
        (f"# Monday\n{NAMES}{A}# Tuesday\n{NAMES}{B}", "Monday", "Tuesday"),
        (f"Old\ndate,phi,thrust\n{DATED[0]}New\n{DATED[1]}", "Old", "New"),
        (f"{NAMES}Engine on\n{A}Engine off\n{B}", "Engine on", "Engine off"),
        (f"{NAMES}Rig A (day 1)\n{A}Rig A (day 2)\n{B}", "Rig A (day 1)", "Rig A (day 2)"),
        (f"{NAMES}Rig A\nMach 2\n{A}Mach 3\n{B}", "Rig A/Mach 2", "Rig A/Mach 3"),
        (f"Rig 4\n{NAMES}{A}# pump 2 (restarted)\n{B}", "Rig 4", "pump 2 (restarted)"),
        (f"{NAMES}{A}Rig B\n{B}", "untitled", "Rig B"),
    ],
)
def test_other_titles_ask_what_they_are(table, text, first, second):
    with pytest.raises(SimilitudeError, match=r"may head another table. Set sections = true .* sections = false"):
        read_table(path := table(text))
    assert read_table(path, sections=True)["section"].tolist() == [first] * 3 + [second] * 3
    (whole,) = read_sheets(path, sections=False)
    assert (whole.frame.shape[1], whole.frame["thrust"].tolist()) == (3, THRUST)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (f"{NAMES}Rig A\n{A}{B}", 6),
        (f"{NAMES}{A}# Rig A was cleaned\n{B}", 6),
        ("rig,x,y\nMonday\nA,1,2\nB,1,3\nTuesday\nA,2,5\nB,2,7\n", 4),
        ("name,x,y,z\nRig A,1,2,3\nRig C,1,2,\nRig C,2,7,\nRig D,,,\nRig B,1,4,4\n", 5),
        ("source,x,y\ntest,1,2\nmodel,1,\ntest,2,5\nmodel,2,6\n", 4),
        ("run,x,y\nR1,1,2\nR2,,\nR3,2,5\n", 3),
        ("run,x,y\n1,1,2\n2,,\n2b,,\nN/A,,\n3,2,5\n", 5),
    ],
)
def test_runs_and_remarks_are_no_titles(table, text, rows):
    (sheet,) = read_sheets(table(text))
    assert len(sheet.frame) == rows


def test_a_run_that_is_commented_out_is_no_title(saved):
    with pytest.warns(TableWarning, match="lines 2, 4: commented out"):
        assert read_table(saved("name,x\n#Rig A,1\nRig A,2\n#Rig B,3\nRig B,5\n")).shape == (2, 2)


def test_a_sections_own_means_are_not_runs(saved):
    with pytest.warns(TableWarning, match="line 10: a summary"):
        assert read_table(saved(f"{NAMES}Rig A\n{A}Rig B\n{B},0.467,35.5\n"))["thrust"].tolist() == THRUST


def test_a_title_late_in_a_long_table(saved):
    rows = "".join(f"{k},{k}.25\n" for k in range(30_000))
    assert [len(s.frame) for s in read_sheets(saved(f"x,y\n# Rig A\n{rows}# Rig B\n1,7.5\n"))] == [30_000, 1]


def test_sections_of_one_name_on_two_sheets_stay_apart(workbook):
    def rows(y):
        return [["x", "y"], ["Rig A"], [1, y], [f"Rig {y}"], [2, y]]

    names = [sheet.name for sheet in read_sheets(workbook({"2019": rows(3), "2020": rows(4)}))]
    assert names == ["2019/Rig A", "Rig 3", "2020/Rig A", "Rig 4"]


def test_sections_and_files_are_a_studys_processes(saved, tmp_path):
    paths = [saved(f"{NAMES}Rig A\n{A}Rig B\n{B}"), saved(NAMES + A.replace(".5", ".75"), "Rig C.csv")]
    study = start(paths, tmp_path, Choices(new="Rig B"))[1]
    assert study.existing["process"].tolist() == ["Rig A"] * 3 + ["Rig C"] * 3
    assert study.runs["thrust"].tolist() == THRUST[3:]


@pytest.mark.parametrize("second", ["run,thrust,phi\n,N,-", "run,phi,thrust\n,-,kN", "run,phi,thrust_kN"])
def test_a_section_in_another_order_or_unit_is_refused(table, second):
    with pytest.raises(SimilitudeError, match="another order or other units"):
        read_sheets(table(f"Rig A\n{NAMES},-,N\n{A}\nRig B\n{second}\n{B}"))


def test_titles_in_a_column_of_their_own_fill_it(table):
    found = read_table(table("fuel,area,x\nA,1.5,\n,,1\n,,2\n\nB,2.5,\n,,1\n,,4\n"))
    assert found.to_dict("list") == {"fuel": list("AABB"), "area": [1.5, 1.5, 2.5, 2.5], "x": [1, 2, 1, 4]}


@pytest.mark.parametrize(
    ("text", "gaps"),
    [
        ("rig,x\nA,1\nA,2\n,3\nB,1\n", 1),
        ("status,x\nfailed,1\n,2\nfailed,3\n,4\n", 2),
        ("x,y\n1.5,\n,2\n2.5,\n,4\n", 4),
    ],
)
def test_other_gaps_stay_empty(saved, text, gaps):
    assert read_table(saved(text)).isna().sum().sum() == gaps


def test_a_row_of_accuracies_in_each_section_is_no_run(saved):
    runs = "R1,0.2,11.5\nR2,0.4,14.25\nR3,0.7,15.5\n"
    path = saved("id,phi,thrust\n" + "".join(f"Rig {name}\nAccuracy,0.01,0.1\n{runs}" for name in "AB"))
    with pytest.warns(TableWarning, match="lines 3, 8: a description of the columns"):
        assert read_table(path)["id"].tolist() == ["R1", "R2", "R3"] * 2
