import datetime
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from similitude import SimilitudeError, read_table
from similitude.tables import TableWarning, read_sheets
from similitude.tables.limits import LIMITS

pytestmark = pytest.mark.filterwarnings("error")

XY = {"x": [1.0, 2.0, 3.0], "y": [4.0, 5.0, 6.0]}
SHEET = [["x", "y"], [1, 4], [2, 5], [3, 6]]


def edit_xml(path, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in part for part in parts.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part.replace(old, new))


def test_sheets_join_across_spellings_and_units(workbook):
    path = workbook({"A": [["Phi", "p [kPa]"], [0.5, 101.325]], "B": [["p (psig)", "phi "], [0, 0.75]]})
    table = read_table(path)
    assert table.to_dict("list") == {"Phi": [0.5, 0.75], "p": pytest.approx([101.325] * 2), "sheet": ["A", "B"]}
    assert table.attrs["units"] == {"p": "kPa"}
    assert read_table(path, sheet="B").to_dict("list") == {"p (psig)": [0], "phi": [0.75]}


def test_sheets_join_across_units_at_the_ends_of_names(workbook):
    table = read_table(workbook({"A": [["p_kPa", "P_mW"], [100, 5]], "B": [["p_bar", "P_MW"], [2, 1e-9]]}))
    assert table.to_dict("list") == {"p_kPa": [100, 200], "P_mW": pytest.approx([5, 1]), "sheet": ["A", "B"]}


def test_a_sheet_without_a_unit_takes_the_others_only_if_its_numbers_fit(workbook):
    with pytest.raises(SimilitudeError, match=r"sheet 'B', column 'eff': only some sheets give the unit '%'"):
        read_table(workbook({"A": [["eff %"], [85]], "B": [["eff"], [0.8]]}))
    with pytest.warns(TableWarning, match="All are taken as '%'"):
        assert read_table(workbook({"A": [["eff %"], [85]], "B": [["eff"], [80]]}))["eff %"].tolist() == [85, 80]


def test_sheets_in_units_of_different_kinds_are_refused(workbook):
    with pytest.raises(SimilitudeError, match="sheet 'B', column 'p': Cannot convert 'K' to 'kPa'"):
        read_table(workbook({"A": [["p [kPa]"], [1]], "B": [["p [K]"], [2]]}))


@pytest.mark.parametrize(
    "notes", [[["Read me"], ["Taken in March."]], [["Operator", "Ann"], ["Rig", "A"], ["Speed", 4007]], [[1, 2]]]
)
def test_a_sheet_of_notes_is_left_out_with_a_warning(workbook, notes):
    with pytest.warns(TableWarning, match="Left out sheet 'Notes'"):
        assert read_table(workbook({"Notes": notes, "Data": SHEET, "Empty": []})).to_dict("list") == XY


def test_a_faulty_sheet_of_data_is_not_taken_for_notes(workbook):
    with pytest.raises(SimilitudeError, match="sheet 'B'"):
        read_table(workbook({"A": SHEET, "B": [["x", "y", "y"], [1, 2, 3]]}))


def test_a_hidden_sheet_is_read_only_by_name(workbook):
    path = workbook({"A": SHEET, "Old": SHEET}, lambda book: setattr(book["Old"], "sheet_state", "hidden"))
    with pytest.warns(TableWarning, match="'Old', which is hidden"):
        assert len(read_table(path)) == 3
    assert len(read_table(path, sheet=["A", "Old"])) == 6


def test_an_offset_table_with_merged_title_and_labels(workbook):
    rows = [
        [],
        [None, "Hot fire"],
        [None, "rig", "Fuel\nflow"],
        [None, None, "kg/s"],
        [None, "A", 1.125],
        [None, None, "2,5"],
    ]
    (sheet,) = read_sheets(workbook({"S": rows}, lambda book: list(map(book["S"].merge_cells, ["B2:C2", "B5:B6"]))))
    assert sheet.frame.to_dict("list") == {"rig": ["A", "A"], "Fuel flow": [1.125, 2.5]}
    assert (sheet.lines.tolist(), sheet.units) == ([5, 6], {"Fuel flow": "kg/s"})


def test_a_percentage_is_a_fraction_unless_the_header_says_per_cent(workbook):
    def as_percent(book):
        book["S"]["A2"].number_format = book["S"]["B2"].number_format = "0.0%"
        book["S"]["C2"].number_format = '0.0"%"'

    table = read_table(workbook({"S": [["a", "b [%]", "c [%]"], [0.123, 0.123, 12.3]]}, as_percent))
    assert table.to_dict("list") == {"a": [0.123], "b": [12.3], "c": [12.3]}


def test_a_formula_is_read_only_by_its_saved_result(workbook):
    path = workbook({"S": [["x", "y"], [2, "=A2*2"]]})
    edit_xml(path, b"<v></v>", b"<v/>")
    for old, new in [(b"<v/>", b"<v/>"), (b"<v/>", b"<v>0</v>")]:
        edit_xml(path, old, new)
        with pytest.raises(SimilitudeError, match="sheet 'S', row 2, column 'y': the formula has no saved result"):
            read_table(path)
    edit_xml(path, b"<v>0</v>", b"<v>4</v>")
    assert read_table(path).to_dict("list") == {"x": [2], "y": [4]}


def test_a_number_that_became_a_date_is_a_fault(workbook):
    with pytest.raises(SimilitudeError, match="row 3, column 'x': '2024-05-01"):
        read_table(workbook({"S": [["x"], [2.5], [datetime.date(2024, 5, 1)]]}))


def test_a_wrongly_stated_range_loses_no_rows(workbook):
    path = workbook({"S": SHEET})
    edit_xml(path, b'ref="A1:B4"', b'ref="A1:A2"')
    assert read_table(path).to_dict("list") == XY


def test_a_packed_file_is_refused_by_its_unpacked_size(workbook, tmp_path, monkeypatch):
    savemat(tmp_path / "zeros.mat", {"x": np.zeros(10_000)}, do_compression=True)
    monkeypatch.setitem(LIMITS, "bytes", 10_000)
    for path in (workbook({"S": SHEET}), tmp_path / "zeros.mat"):
        with pytest.raises(SimilitudeError, match="unpacked, holds more than the limit"):
            read_table(path)


@pytest.mark.parametrize(
    "text",
    [
        'TITLE = "zone t=1"\nVARIABLES = "x"\n"y"\nZONE T="a, I=9"\n I=3, J=1, K=1, ZONETYPE=Ordered\n'
        ' DATAPACKING=POINT\n AUXDATA N="7"\n DT=(SINGLE SINGLE )\n1 4\n2 5\n3 6\n',
        "variables=x,y\n1,4\n# a comment\n2, 5.0D0\n3 6 # another\n",
        "VARIABLES = x y\nZONE I=3 F=POINT\n1 4 2\n5 3 6\n",
        "VARIABLES = x y\nZONE I=3 DATAPACKING=BLOCK\n1 2 3\n1*4 5 6\n",
        "VARIABLES = x y\nZONE\n1\n4\n2\n5\n3\n6\n",
        "VARIABLES = x y\nZONE N=3, E=1, F=FEPOINT, ET=TRIANGLE\n1 4\n2 5\n3 6\n1 2 3\n",
        'VARIABLES = x y\nZONE\n1 4\n2 5\n3 6\nTEXT X=1, Y=2,\nT="note"\nGEOMETRY T=LINE\n1\n2\n0 0\n1 1\n',
        'TITLE="t" VARIABLES="x","y" ZONE I=3\n1 4\n2 5\n3 6\n',
    ],
)
def test_tecplot_layouts(saved, text):
    assert read_table(saved(text, "data.dat")).to_dict("list") == XY


def test_tecplot_zones_keep_their_titles_and_lines(saved):
    path = saved('variables="p [Pa]"\nzone t="a"\n1\n2\nzone t="a"\n\n3\nzone\n4\n', "data.dat")
    assert read_table(path).to_dict("list") == {"p": [1, 2, 3, 4], "zone": ["a", "a", "a (2)", "zone 3"]}
    assert [sheet.lines.tolist() for sheet in read_sheets(path)] == [[3, 4], [7], [9]]


@pytest.mark.parametrize(
    ("zone", "message"),
    [
        ("ZONE\n1 4\n2\n3\n4 5", "line 4: 1 values do not fit 2 variables"),
        ("ZONE I=3 F=POINT\n1 4\n2 5", "line 2: the zone should hold 3 points"),
        ("ZONE I=4\n1 2 3 4\n5 6 7 8", "line 3: .*POINT or BLOCK"),
        ("ZONE\n1 4\n2 5x", "line 4, column 'y': '5x' is not a number"),
        ("ZONE\n1 4\nfailed 5\n3 6", "line 4: 'failed 5' is neither"),
        ("ZONE\nfailed 5\n3 6", "line 3: 'failed 5' is neither"),
        ("ZONE I=1 VARSHARELIST=([1]=1)\n4", "line 2: .*shared"),
        ("ZONE\n999999999*1", "limit"),
    ],
)
def test_tecplot_faults_name_their_line(saved, zone, message):
    with pytest.raises(SimilitudeError, match=message):
        read_table(saved(f"VARIABLES = x y\n{zone}\n", "data.dat"))


@pytest.mark.parametrize(
    "variables",
    [
        XY,
        {"rig": XY},
        {"data": np.array(SHEET[1:]), "names": np.array(["x", "y"], dtype=object)},
        {"runs": np.array([tuple(row) for row in SHEET[1:]], dtype=[("x", object), ("y", object)])},
    ],
    ids=["vectors", "struct", "matrix with names", "struct array"],
)
def test_matlab_layouts(tmp_path, variables):
    savemat(tmp_path / "data.mat", variables)
    assert read_table(tmp_path / "data.mat").to_dict("list") == XY


def test_matlab_structs_become_variables_and_single_values_fill_their_rows(tmp_path):
    savemat(tmp_path / "data.mat", {"a": {"x": [1.0, 2.0], "bore": 7.0}, "b": {"x": [3.0], "bore": 8.0}})
    expected = {"x": [1, 2, 3], "bore": [7, 7, 8], "variable": ["a", "a", "b"]}
    assert read_table(tmp_path / "data.mat").to_dict("list") == expected


def test_matlab_vectors_of_different_lengths_must_be_chosen(tmp_path):
    savemat(tmp_path / "data.mat", XY | {"t": [1.0, 2.0], "z": [1j, 2j, 3j]})
    with pytest.raises(SimilitudeError, match=r"t has 2.*sheet"):
        read_table(tmp_path / "data.mat")
    with pytest.warns(TableWarning, match="Left out variable 'z'"):
        assert read_table(tmp_path / "data.mat", sheet=["x", "y", "z"]).to_dict("list") == XY


def test_parquet_gives_plain_numbers_and_keeps_a_named_index_and_units(tmp_path):
    columns = {"n": pd.array([1, None], dtype="Int32"), "d": [Decimal("0.1"), Decimal("0.3")], "rig": ["a", "b"]}
    frame = pd.DataFrame(columns).astype({"rig": "category"}).set_index("rig")
    frame.attrs["units"] = {"d": "mm"}
    frame.to_parquet(tmp_path / "data.parquet")
    table = read_table(tmp_path / "data.parquet")
    pd.testing.assert_frame_equal(table, pd.DataFrame({"n": [1, np.nan], "d": [0.1, 0.3], "rig": ["a", "b"]}))
    assert table.attrs["units"] == {"d": "mm"}
