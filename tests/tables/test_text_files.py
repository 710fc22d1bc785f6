import numpy as np
import pytest

from similitude import SimilitudeError, read_table
from similitude.tables import TableWarning, read_sheets, split_header
from similitude.tables.limits import LIMITS

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = {"rig": ["A", "A", "B"], "phi": [0.25, 0.5, 0.75], "thrust": [-98.5, 1250.5, 12500.0]}
ROWS = "A,0.25,-98.5\nA,0.5,1250.5\nB,0.75,12500\n"
PLAIN = "rig,phi,thrust\n" + ROWS
GERMAN = PLAIN.replace(",", ";").replace(".", ",")
SPACED = PLAIN.replace(",", "   ")

SAME = {
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "dos end": PLAIN + "\x1a",
    "tabs": PLAIN.replace(",", "\t"),
    "aligning tabs": "rig\t\tphi\tthrust\n" + ROWS.replace(",", "\t"),
    "padded": PLAIN.replace(",", " , "),
    "spaces": SPACED,
    "spaces and some commas": "rig, phi thrust\nA, 0.25, -98.5\nA 0.5, 1250.5\nB, 0.75 12500\n",
    "spaces over commas": "rig phi thrust\n" + ROWS.replace(",", ", "),
    "commented names again": "# " + SPACED.replace("B ", "# rig phi thrust\nB "),
    "spacer column": "rig,phi,,thrust\nA,0.25,,-98.5\nA,0.5,,1250.5\nB,0.75,,12500\n",
    "spaces and decimal commas": GERMAN.replace(";", " "),
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "semicolons": PLAIN.replace(",", ";"),
    "german": GERMAN,
    "german thousands": GERMAN.replace("1250,5", "1.250,5").replace("12500", "12.500"),
    "french thousands": GERMAN.replace("1250,5", "1\u202f250,5").replace("12500", "12\xa0500"),
    "swiss thousands": PLAIN.replace(",", ";").replace("1250.5", "1’250.5").replace("12500", "12'500"),
    "english thousands": PLAIN.replace("1250.5", '"1,250.5"').replace("12500", '"12,500"'),
    "written with points, filled in with commas": "rig;phi;thrust\nA;0.25;-98,5\nA;0.5;1250,5\nB;0,75;12500\n",
    "quoted decimal commas": 'rig,phi,thrust\nA,"0,25","-98,5"\nA,"0,5","1250,5"\nB,"0,75",12500\n',
    "typographic": PLAIN.replace("-", "−").replace("0.25", "０．２５"),
    "fortran": SPACED.replace("12500", "1.25D+04").replace("0.25", "+.25"),
    "sep line": "sep=;\n" + GERMAN,
    "title": "Hot fire, day 2\n\n" + PLAIN,
    "title through excel": "Hot fire;;\n;;\n" + GERMAN + ";;\n;;\n",
    "title over spaces": "Run 12 of 2024\n" + SPACED,
    "title of three words over spaces": "Hot fire tests\n\n" + SPACED,
    "title that starts with a number": "2024 campaign\n" + SPACED,
    "solver's banner": " Solver 6.99\n\n 1 1 Reynolds number fixed\n Mach = 0.1 Re = 1.0 e 6 N = 9\n\n" + SPACED,
    "opened into one column": "".join(f'"{line}"\n' for line in PLAIN.split()),
    "details": "Operator,Ann\nSpeed,4007\nDate,2024-03-01\n" + PLAIN,
    "many details": "".join(f"channel {k} gain,{k}.5\n" for k in range(200)) + "\n" + PLAIN,
    "details over spaces": "Speed = 4007\nAmbient: 21.5 C\n\n" + SPACED,
    "comments": '# a 5" duct, "hot\n% more\n' + PLAIN.replace("B,", "# cooled down\n\nB,"),
    "commented names": "# made by a script\n# " + SPACED,
    "commented names and commas": "#" + PLAIN,
    "ruled": SPACED.replace("thrust\n", "thrust\n---   --   ------\n"),
    "markdown": "| rig | phi | thrust |\n|---|---|---|\n" + "".join(f"|{r.replace(',', '|')}|\n" for r in ROWS.split()),
    "groups": "Article,Settings,\n" + PLAIN,
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "trailing separators in the data": "rig,phi,thrust\n" + ROWS.replace("\n", ",\n"),
    "offset": "".join(f",,{line}\n" for line in PLAIN.split()),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_a_table_reads_the_same_however_it_was_saved(saved, text):
    assert read_table(saved(text)).to_dict("list") == CLEAN


@pytest.mark.parametrize(
    "text",
    [
        "rig,T [°C],q [kW/m²]\nA,1.5,2\n",
        "rig,T,q\n,°C,kW/m²\nA,1.5,2\n",
        "rig,T,q\nUnits,[°C],(kW/m²)\nA,1.5,2\n",
        "Test 4\n\nrig;T;q\n;°C;kW/m²\n\nA;1,5;2\n",
        "rig T [°C] q [kW/m²]\nA 1.5 2\n",
        "# rig T q\n# [] [°C] [kW/m²]\nA 1.5 2\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_units_come_from_the_header_or_the_row_under_it(saved, text, encoding):
    table = read_table(saved(text, encoding=encoding))
    assert table.to_dict("list") == {"rig": ["A"], "T": [1.5], "q": [2]}
    assert table.attrs["units"] == {"T": "°C", "q": "kW/m²"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Motor test\nN,V,A\n1,2,3\n", {"N": [1], "V": [2], "A": [3]}),
        ("x,M\nm,1\n2,3\n", {"x": [2], "M": [3]}),
        ("rig,n\nA,1\nB,2\n", {"rig": ["A", "B"], "n": [1, 2]}),
        ("x\n1,5\n2,25\n", {"x": [1.5, 2.25]}),
        ("x;y\n1,125;2,250\n", {"x": [1.125], "y": [2.25]}),
        ("x,y\n1.125,2.250\n", {"x": [1.125], "y": [2.25]}),
        ("Test 1\nrig,x\nRig 1,5\nRig 2,6\n", {"rig": ["Rig 1", "Rig 2"], "x": [5, 6]}),
        ("p, kPa;T, K\n0,5;1,25\n", {"p, kPa": [0.5], "T, K": [1.25]}),
        ("Test rig   Fuel flow\nRig A      0.5\n", {"Test rig": ["Rig A"], "Fuel flow": [0.5]}),
        ('rig x\n"Rig A" 0.5\n', {"rig": ["Rig A"], "x": [0.5]}),
        ("#,rig\n1,#3\n", {"#": [1], "rig": ["#3"]}),
        ("run,x\n#1,2.5\n#2,3.5\n", {"run": ["#1", "#2"], "x": [2.5, 3.5]}),
        ("phi,10,20\n0.5,1.5,2.5\n", {"phi": [0.5], "10": [1.5], "20": [2.5]}),
        (",x\n0,5\n1,6\n", {"column 1": [0, 1], "x": [5, 6]}),
        ("foil,x\n0012,1\n4412,2\n", {"foil": ["0012", "4412"], "x": [1, 2]}),
        ("foil,x\n4412,1\n4412,2\nClark Y,3\nClark Y,4\n", {"foil": ["4412"] * 2 + ["Clark Y"] * 2, "x": [1, 2, 3, 4]}),
        ("trip,x\nNone,1\nNA,2\n", {"trip": ["None", "NA"], "x": [1, 2]}),
        ("x,probe\n1,total\n2,static\n3,total\n", {"x": [1, 2, 3], "probe": ["total", "static", "total"]}),
        ("throttle,x\nidle,1\nmax,2\n", {"throttle": ["idle", "max"], "x": [1, 2]}),
        ("a,b [%]\n12.3%,12.3 %\n", {"a": [0.123], "b": [12.3]}),
        ("O2 [vol%]\n21%\n", {"O2": [21]}),
        ("p [psi],p [kPa],x[0]\n1,2,3\n", {"p [psi]": [1], "p [kPa]": [2], "x[0]": [3]}),
        ("Inlet,,Outlet,\np,T,p,T\n1,2,3,4\n", {"Inlet p": [1], "Inlet T": [2], "Outlet p": [3], "Outlet T": [4]}),
        ("n,d [mm]\n1,10.5 mm\n2,12mm\n3,14\n", {"n": [1, 2, 3], "d": [10.5, 12, 14]}),
        ("serial\n9007199254740993\n", {"serial": [9007199254740993]}),
        ("x,y [kPa]\n", {"x": [], "y": []}),
        ("x y\n", {"x": [], "y": []}),
    ],
)
def test_what_could_be_mistaken(saved, text, expected):
    assert read_table(saved(text)).to_dict("list") == expected


@pytest.mark.parametrize("gap", ["", "N/A", "NaN", "NA", "-", "#DIV/0!", "#N/A", "#WERT!", "#¡VALOR!", "#NV", "#Н/Д"])
@pytest.mark.parametrize("row", [0, 1, 2])
def test_a_gap_is_empty_and_keeps_its_row(saved, gap, row):
    x = ["1.5", "2.5", "3.5"]
    x[row] = gap
    table = read_table(saved("x,y\n" + "".join(f"{cell},7\n" for cell in x)))
    np.testing.assert_array_equal(table["x"], np.where(np.arange(3) == row, np.nan, [1.5, 2.5, 3.5]))


@pytest.mark.parametrize(
    ("tail", "said"),
    [
        ("Total,,13652\n", "line 5: a summary"),
        ("\nMean,0.5,4550.7\nMax,0.75,12500\n", "lines 6-7: a summary"),
        ("\nSigned off\n", "line 6: text under the table"),
        ("rig,phi,thrust\n", "line 5: the header again"),
        ("#B,0.9,3\n", "line 5: commented out"),
    ],
)
def test_no_row_is_left_out_without_a_warning(saved, tail, said):
    with pytest.warns(TableWarning, match=said):
        assert read_table(saved(PLAIN + tail)).to_dict("list") == CLEAN


@pytest.mark.parametrize(
    ("text", "message", "setting", "expected"),
    [
        ("x;y\n1.250;2\n", "line 2, column 'x': '1.250' could mean", {"decimal": ","}, {"x": [1250], "y": [2]}),
        ("x\ty\n1,250\t2\n", "could mean 1.25 .* or 1250", {"decimal": ","}, {"x": [1.25], "y": [2]}),
        ("x;y\n0.5;1,250\n", "column 'y'", {"decimal": ","}, {"x": [0.5], "y": [1.25]}),
        ("1,2\n3,4\n", "line 1: numbers start here", {"names": ["x", "y"]}, {"x": [1, 3], "y": [2, 4]}),
        ("x,y\nclicks,ticks\n1,2\n", "could both name", {"header": 1, "units_row": True}, {"x": [1], "y": [2]}),
        ("a,b\nx,y\n1,2\n", "could both name", {"header": 2}, {"x": [1], "y": [2]}),
        ("x,x\n1,2\n", "columns 1 and 2", {"names": ["x", "y"]}, {"x": [1], "y": [2]}),
        ("a, deg,cl\n1,2\n", "line 2: .* has 2 cells", {"names": ["a", "cl"]}, {"a": [1], "cl": [2]}),
        ("k,x\na,1\ntotal,5\n", "line 3: 'total' may be", {"last_row": 3}, {"k": ["a", "total"], "x": [1, 5]}),
        ("x,y\n1.5,2\nb,3\n", "line 3, column 'x': 'b'", {"text": "x"}, {"x": ["1.5", "b"], "y": [2, 3]}),
    ],
)
def test_an_ambiguous_file_names_the_setting_that_settles_it(saved, text, message, setting, expected):
    with pytest.raises(SimilitudeError, match=f"table.csv.*{message}") as error:
        read_table(saved(text))
    assert all(name in str(error.value) for name in setting)
    assert read_table(saved(text), **setting).to_dict("list") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2.5\n2,1O.5\n3,4.5\n", "line 3, column 'y': '1O.5' is not a number"),
        ("x;y\n1;2,5\n2;01. Mai\n", "line 3, column 'y': '01. Mai'"),
        ("x,y\n1,2\n#####,3\n4,5\n", "line 3, column 'x': '#####'"),
        ("n,d [m]\n1,10.5 m\n2,12 mm\n", "line 3, column 'd': '12 mm' is not a number"),
        ("x,y\n1,25%\n2,30\n", "line 3, column 'y': '30' has no % sign"),
        ("x,y %\n1,85%\n2,0.87\n", "line 3, column 'y %': '0.87' may be a fraction"),
        ("x,y\n,N\n1,2\n,kN\n3,4\n", "line 4, column 'y': 'kN' gives the columns .* other units"),
        ("n,x,y\n1,2,3\n\nprobe,gain,zero\np1,1,0\n", "line 4, column 'n': .* gives the columns other names"),
        ("x,y\n1,2.5\n2,3,5\n", "line 3: '2,3,5' has 3 cells"),
        ("x,y,note\n1,2.5,\n2,3,5,\n", "line 3: .* has 4 cells"),
        ("x,y,z\n1,2,3\n4,6\n7,8,9\n", "line 3: .* has 2 cells"),
        ("x y z\n1 2 3\n4 6\n7 8 9\n", "line 3: .* has 2 cells"),
        ('x,note\n1,"open\n2,b\n', "line 2: a quote"),
        ('x,note\n1,"\n2,"\n', "line 2: a quote"),
        ("x,p [kPa]\n1,2\n\nx,p [psi]\n3,4\n", "line 4, column 'x'"),
        ("x,y\nCold\n1,2\n\nHot\n3,4\n", "line 5: 'Hot' may head another table"),
        ("x,p [kPa]\nm,psi\n1,2\n", "'kPa' by its name, but 'psi'"),
        (" \n\n", "is empty"),
        (bytes(range(256)), "is not text"),
        (b"\xd0\xcf\x11\xe0", "Save it as .xlsx"),
    ],
)
def test_a_fault_names_its_place(saved, text, message):
    with pytest.raises(SimilitudeError, match=f"table.csv.*{message}"):
        read_table(saved(text))


def test_a_sheet_keeps_line_numbers_and_defers_faults(saved):
    (sheet,) = read_sheets(saved('Title\n\nx,y [N],note\n1,2.5,"two\nlines"\n\n2,blowout,\n3,-999.0,\n'), missing=-999)
    assert sheet.lines.tolist() == [4, 7, 8]
    assert sheet.frame["y"].tolist()[:2] == [2.5, "blowout"]
    assert sheet.frame["y"].isna().tolist() == [False, False, True]
    assert list(sheet.faults) == ["y"]
    assert [note.split(":")[0] for note in sheet.notes] == ["Left out line 1", "Left out line 6"]


def test_another_code_page_is_named_in_a_note_and_set_by_encoding(saved):
    path = saved("опыт;тяга\n1;2,5\n", encoding="cp1251")
    assert "encoding" in read_table(path).attrs["notes"][0]
    assert read_table(path, encoding="cp1251").to_dict("list") == {"опыт": [1], "тяга": [2.5]}


def test_mistyped_settings_and_paths_get_a_suggestion(saved):
    path = saved(PLAIN)
    with pytest.raises(SimilitudeError, match="Did you mean 'decimal'"):
        read_table(path, decimals=",")
    with pytest.raises(SimilitudeError, match=r"Did you mean 'table\.csv'"):
        read_table(path.with_name("tabel.csv"))


@pytest.mark.parametrize(("what", "limit"), [("bytes", 20), ("rows", 2), ("columns", 2), ("cells", 8)])
@pytest.mark.parametrize("separator", ", ")
def test_a_file_past_a_limit_is_refused(saved, monkeypatch, what, limit, separator):
    monkeypatch.setitem(LIMITS, what, limit)
    with pytest.raises(SimilitudeError, match=f"limit of {limit} {what}"):
        read_table(saved(PLAIN.replace(",", separator)))


@pytest.mark.parametrize(
    ("header", "parts"),
    [
        ("pt4 [kPa]", ("pt4", "kPa")),
        ("Fuel Flow (lb/h, output)", ("Fuel Flow", "lb/h")),
        ("p (kPa(g))", ("p", "kPa(g)")),
        ("alpha, deg", ("alpha", "deg")),
        ("thrust (daN)", ("thrust", "daN")),
        ("T / K", ("T", "K")),
        ("Throttle (input)", ("Throttle (input)", "")),
        ("T (min)", ("T (min)", "")),
        ("L/D", ("L/D", "")),
        ("thrust_N", ("thrust", "N")),
        ("eff %", ("eff", "%")),
        ("p_bar", ("p", "bar")),
        ("P_mW", ("P", "mW")),
        ("thrust_kn", ("thrust", "kN")),
        ("temp_c", ("temp", "C")),
        ("T_deg_C", ("T", "deg_C")),
        ("SFC_g_kWh", ("SFC", "g/kWh")),
        ("fuel_kg_per_h", ("fuel", "kg/h")),
        ("p_kPa_achieved", ("p_achieved", "kPa")),
        *((name, (name, "")) for name in ["C_N", "u_bar", "p_atm", "T_c", "T_in", "Motor kW", "cost per kg", "Rig A"]),
    ],
)
def test_a_header_splits_only_at_a_unit(header, parts):
    assert split_header(header) == parts


@pytest.mark.parametrize(
    ("name", "rows", "columns"),
    [
        ("CLCD_Ladson_expdata.dat", 53, "alpha, deg|cl|cd|zone"),
        ("NIST_Cone_25kW_1.csv", 601, "Time|Mass|HRR"),
        ("apce_10x7_pg0812_4007.txt", 17, "J|CT|CP|eta"),
        (
            "turbofan_24k_1.csv",
            272,
            "Mach Number (input)|Altitude (ft, input)|Throttle (input)|Thrust (lbf, output)|Fuel Flow (lb/h, output)|"
            "T4 (degR, output)",
        ),
    ],
)
def test_real_files(shared, name, rows, columns):
    table = read_table(shared / "raw_files" / name)
    assert (len(table), "|".join(table.columns)) == (rows, columns)
    assert np.isfinite(table.drop(columns="zone", errors="ignore").to_numpy()).all()


def test_an_earlier_block_with_an_empty_column_is_not_taken_for_a_title(saved):
    with pytest.warns(TableWarning, match="the header again"):
        table = read_table(saved("rig,x,y,z\nA,1,2,\nA,2,4,\n\nrig,x,y,z\nB,1,3,4\nB,2,6,7\n"))
    assert table["rig"].tolist() == ["A", "A", "B", "B"]
    with pytest.raises(SimilitudeError, match=r"line 5: .* has 4 cells"):
        read_table(saved("rig,x,y\nA,1,2\nA,2,4\n\nrig,x,y,z\nB,1,3,4\nB,2,6,7\n"))


def test_another_table_above_is_left_out_with_a_warning(saved):
    with pytest.warns(TableWarning, match="lines 1-3: numbers above the table"):
        assert len(read_table(saved("channel,gain,zero\np1,1,0\np2,2,0\n\na,b,c,d\n1,2,3,4\n"))) == 1


@pytest.mark.parametrize(
    "text",
    [
        "Rig A,,,Rig B,\nx,y,,x,y\n1,2,,1,3\n2,4,,,\n",
        "x,y,,X,Y\n1,2,,1,3\n2,4,,2,6\n",
        "x [m],y [kPa],,x [mm],y [psi]\n1,2,,1,3\n2,4,,2,6\n",
    ],
)
def test_tables_side_by_side_are_not_read_as_one(saved, text):
    with pytest.raises(SimilitudeError, match=r"column 4, .* side by side"):
        read_table(saved(text))
    assert read_table(saved(text), names=list("abcd"))["d"][0] == 3


@pytest.mark.parametrize(
    ("first", "second"),
    [("x y", "y x"), ("x [m] y [kPa]", "x [m] y [psi]"), ("x y\n# [m] [kPa]", "x y\n# [m] [psi]")],
)
def test_a_comment_that_heads_later_rows_differently_is_refused(saved, first, second):
    with pytest.raises(SimilitudeError, match="another order or other units"):
        read_table(saved(f"# {first}\n1 2\n2 4\n\n# {second}\n1 3\n2 6\n"))


@pytest.mark.parametrize(
    ("first", "last"),
    [
        ("Mean,0.375,576\nSD,0.18,954\n", "Mean,0.75,12500\n"),
        ("A Average,0.38,576.0\n", "B Average,0.75,12500\nGrand Average,0.5,4550.7\n"),
        ("", "Min,0.25,-98.5\nMax,0.75,12500\n"),
    ],
)
def test_summaries_under_each_group_are_not_runs(saved, first, last):
    with pytest.warns(TableWarning, match="a summary of the rows above"):
        assert read_table(saved(PLAIN.replace("B,", first + "B,") + last)).to_dict("list") == CLEAN


def test_a_label_is_a_summary_only_if_its_numbers_say_so(saved):
    assert len(read_table(saved("station,r,p\nhub,1,10.0\ntip,3,12.0\nmean,2,11.1\nhub,1,20.0\n"))) == 4
    with pytest.raises(SimilitudeError, match="line 7: 'Mean' is labelled as a summary"):
        read_table(saved("run,x\n1,1\n2,3\nMean,2\n3,5\n4,7\nMean,9\n5,1\n"))


@pytest.mark.parametrize(
    ("head", "units"),
    [
        ("gap (in),time (min)", ["in", "min"]),
        ("T (in),T (out)", []),
        ("p (min),p (max)", []),
        ("T (in),p (min)\nK,kPa", ["K", "kPa"]),
    ],
)
def test_inches_and_minutes_are_units_unless_the_table_says_otherwise(saved, head, units):
    assert list(read_table(saved(head + "\n1,2\n")).attrs["units"].values()) == units


@pytest.mark.parametrize(
    ("head", "units"),
    [("T_C,eff %", ["C", "%"]), ("Temp B,Temp C", []), ("T_C,T_F\nK,K", ["K", "K"])],
)
def test_a_last_letter_is_a_unit_unless_the_table_says_otherwise(saved, head, units):
    assert list(read_table(saved(head + "\n1,2\n")).attrs["units"].values()) == units


@pytest.mark.parametrize(
    ("header", "unit"),
    [("U_MV", "mV"), ("GAP_MM", "mm"), ("FLOW_G_S", "g/s"), ("stress_mpa", "MPa"), ("power_MW", "MW")],
)
def test_a_unit_in_a_header_of_one_case_is_the_one_that_rigs_use(saved, header, unit):
    assert read_table(saved(f"x,{header}\n1,2.5\n2,3.5\n")).attrs["units"] == {header: unit}
