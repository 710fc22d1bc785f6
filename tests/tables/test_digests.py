"""Sheets such as All and Summary, which only repeat a workbook's others."""

import numpy as np
import pytest

from similitude import SimilitudeError, read_table
from similitude.tables import TableWarning, read_sheets

pytestmark = pytest.mark.filterwarnings("error")

NAMES = ["phi", "thrust [N]"]
A, B = [[0.2, 11.5], [0.4, 14.25], [0.9, 20.5]], [[0.3, 31.5], [0.5, 34.5], [0.6, 40.5]]
C = [[0.2, 1.5], [0.4, 4.75], [0.9, 7.5]]
RIGS = {"Rig A": [NAMES, *A], "Rig B": [NAMES, *B]}


def labelled(**rigs):
    return [["rig", *NAMES], *([name, *row] for name, rows in rigs.items() for row in rows)]


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("Sheet3", [NAMES, *B, *A]),
        ("Sheet3", labelled(A=A, B=B)),
        ("Sheet3", [NAMES, ["Rig A"], *A, ["Rig B"], *B]),
        ("Sheet3", [NAMES, A[0], [0.4, 14.3], A[2], *B]),
        ("Sheet3", [["Thrust_kN", "Phi"], *([y / 1000, x] for x, y in A + B)]),
        ("Sheet3", labelled(A=[[0.5, 15.42]], B=[[0.47, 35.5]])),
        ("Sheet3", [NAMES, *A]),
        ("Rig A (2)", [NAMES, *A]),
        ("Summary", [NAMES, A[2], B[2]]),
        ("Summary", labelled(A=[[0.5, 20.5]], B=[[0.47, 40.5]])),
        ("Comparison", [["phi", "Rig A", "Rig B"], [0.3, 13, 31.5], [0.4, 14.25, 33]]),
    ],
)
def test_a_sheet_that_adds_no_runs_is_left_out(workbook, name, rows):
    clean = read_table(workbook(RIGS)).to_dict("list")
    with pytest.warns(TableWarning, match="Left out sheet") as said:
        assert read_table(path := workbook({name: rows} | RIGS)).to_dict("list") == clean
    assert f"sheet = {name!r}" in str(said[0].message)
    assert len(read_table(path, sheet=name))


def test_a_part_of_one_sheet_and_several_digests_are_left_out(workbook):
    tabs = {"Rig A": [NAMES, *A, [1, 22]], "Rig B": [NAMES, *B], "Rig C": [NAMES, *C], "Plot": [NAMES, *A]}
    tabs |= {"Old": [NAMES, *B, *C], "Best": labelled(B=B[2:], C=C[2:])}
    assert [sheet.name for sheet in read_sheets(workbook(tabs))] == ["Rig A", "Rig B", "Rig C"]


@pytest.mark.parametrize(
    "rows",
    [
        labelled(A=A, B=B, C=C),
        [[*row, area] for row, area in zip(labelled(A=A, B=B), ["area", *[1.5] * 3, *[2.5] * 3], strict=True)],
        [[*row, word] for row, word in zip(labelled(A=A, B=B), ["status", "failed", *["ok"] * 5], strict=True)],
    ],
)
def test_a_sheet_that_holds_the_others_and_more_takes_their_place(workbook, rows):
    (sheet,) = read_sheets(workbook(RIGS | {"All": rows}))
    assert (sheet.name, sheet.frame.shape) == ("All", (len(rows) - 1, len(rows[0])))


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("Sheet3", [NAMES, *A, *B, *C]),
        ("Sheet3", [NAMES, A[2], B[2]]),
        ("Sheet3", labelled(A=[[0.7, 18.5]], B=[[0.7, 43.5]])),
        ("All", labelled(A=A, B=B[1:], C=C)),
        ("Summary", [NAMES, *C]),
    ],
)
def test_a_sheet_that_may_add_runs_asks_which_to_read(workbook, name, rows):
    with pytest.raises(SimilitudeError, match=rf"sheet '{name}' may repeat .* sheet = \['Rig A', 'Rig B'\]"):
        read_table(path := workbook(RIGS | {name: rows}))
    assert len(read_table(path, sheet=[*RIGS, name])) == 6 + len(rows) - 1


GRID = [[x, mach] for x in (0.2, 0.4, 0.6) for mach in (2, 3)]
COARSE = np.random.default_rng(0).integers(0, 3, (12, 6)).tolist()


@pytest.mark.parametrize(
    "tabs",
    [
        {y: [["x", "mach", y], *([*row, k + 0.5] for k, row in enumerate(GRID))] for y in ("thrust", "drag", "heat")},
        {
            f"{k}": [["x", "mach", "y"], *([*r, y] for r, y in zip(GRID, ys, strict=True))]
            for k, ys in enumerate(COARSE)
        },
        {"A": [NAMES, [0, 0], *A], "B": [NAMES, [0, 0], *B], "C": [NAMES, [0, 0], *C]},
        RIGS | {"Rig C": [NAMES, *([x, None] for x, _ in A)]},
        RIGS | {"Rig C": [NAMES, *A[:2], [0.9, 20.6]]},
        {"2019": labelled(A=A, B=B), "A": labelled(A=C), "B": labelled(B=[[1, 50]])},
        {"1": [[*NAMES, "T2", "T3"], [1, 2, 3, 4]], "2": [NAMES, *A], "3": [NAMES, *B]},
        {"plan": [[*NAMES, "status"], *([*r, "ok"] for r in A)], "x": [[*NAMES, "status"], *([*r, "no"] for r in A)]},
    ],
)
def test_sheets_that_merely_have_much_in_common_are_all_read(workbook, tabs):
    assert [sheet.name for sheet in read_sheets(workbook(tabs))] == list(tabs)
