import csv
import errno
import os
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from similitude import SimilitudeError, read_table
from similitude.tables import ReadOptions, bulk, read_sheets, write_table

SUFFIXES = [".csv", ".tsv", ".xlsx", ".parquet", ".mat"]
HOSTILE = ["=1+1", "+x", "-x", "@SUM(A1)", "'=x", "# of blades", "% O2", 'a "b", c; d', "Δp (1, 2)", "0.25"]
NAMES = st.lists(
    st.sampled_from([*HOSTILE, "x", "N", "V", "Fuel flow", "zone", "推力"]), min_size=2, max_size=5, unique=True
)
LABELS = st.sampled_from([*HOSTILE[:-1], "Rig A", "A", "None", "two\nlines", "é"])
FLOATS = st.floats(allow_nan=False, allow_infinity=False)


@st.composite
def tables(draw, labels=LABELS, floats=FLOATS):
    names, rows = draw(NAMES), draw(st.integers(1, 6))
    kinds = [floats] + [draw(st.sampled_from([floats, floats | st.just(np.nan), labels])) for _ in names[1:]]
    columns = [draw(st.lists(kind, min_size=rows, max_size=rows)) for kind in draw(st.permutations(kinds))]
    frame = pd.DataFrame(dict(zip(names, columns, strict=True)))
    frame.attrs["units"] = {name: "kW/m²" for name in frame.select_dtypes("number") if draw(st.booleans())}
    return frame


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


@pytest.mark.parametrize("suffix", SUFFIXES)
@given(frame=tables())
def test_what_is_written_reads_back_to_the_last_bit(folder, suffix, frame):
    write_table(frame, folder / f"table{suffix}")
    back = read_table(folder / f"table{suffix}")
    pd.testing.assert_frame_equal(back, frame, check_exact=True, check_dtype=False)
    assert back.attrs["units"] == frame.attrs["units"]


@given(
    frame=tables(floats=st.floats(-1e6, 1e6)),
    locale=st.sampled_from([",.", ";,", "\t,", "\t.", ";.", ",,"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    title=st.sampled_from([[], [["Day 2"], []], [["# by Ann, at 9"]]]),
)
def test_a_sheet_saved_in_another_locale_reads_back_or_asks_for_the_decimal_mark(
    folder, frame, locale, encoding, title
):
    path, (separator, decimal) = folder / "sheet.csv", locale
    write_table(frame, path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = [
            [c.replace(".", decimal) if re.fullmatch(r"[-+.\de]+", c) else c for c in row] for row in csv.reader(file)
        ]
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows(title + rows)
    try:
        back = read_table(path)
    except SimilitudeError as error:
        assert "set decimal" in str(error)
        back = read_table(path, decimal=decimal)
    pd.testing.assert_frame_equal(back, frame, check_exact=True, check_dtype=False)


def test_no_written_cell_is_a_formula(tmp_path):
    frame = pd.DataFrame({name: [*HOSTILE, "\t=1", " =1"] for name in HOSTILE})
    write_table(frame, tmp_path / "t.csv")
    write_table(frame, tmp_path / "t.xlsx")
    with (tmp_path / "t.csv").open(encoding="utf-8-sig") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell[0] in "=+-@\t "]
    assert {cell.data_type for row in openpyxl.load_workbook(tmp_path / "t.xlsx").active for cell in row} == {"s"}


def test_a_full_disk_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_table(pd.DataFrame({"x": [1]}), tmp_path / "t.csv")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(SimilitudeError, match="No space left"):
        write_table(pd.DataFrame({"x": [2]}), tmp_path / "t.csv")
    assert [read_table(path)["x"].tolist() for path in tmp_path.iterdir()] == [[1]]


PIECES = st.sampled_from(
    [
        *"\n\n\n\n,,,;;\t  \"'#%()[]=*|-.\r\0",
        *["1", "2.5", "1,234", "1.234,5", "1e999", "nan", "inf", "5%", "２", "x", "y", "kPa", "[m]", "N/A", "Total"],
        *["x,y\n", "1,2\n", "3 4\n", "sep=;\n", "VARIABLES=", "\nZONE ", "I=2 ", "N=0 ", "F=BLOCK", "\nTEXT ", "3*"],
    ]
)
OPTIONS = st.sampled_from(
    [{}] * 6
    + [{"header": 0}, {"header": 2}, {"names": ["a", "b"]}, {"units_row": True}, {"last_row": 1}, {"separator": " "}]
)


def assert_table_or_our_error(path, **options):
    try:
        sheets = read_sheets(path, **options)
    except SimilitudeError as error:
        assert path.name in str(error)
        assert "\n" not in str(error)
    else:
        assert sheets
        assert all(len(sheet.frame) == len(sheet.lines) for sheet in sheets)


@settings(max_examples=500)
@given(st.sampled_from(["", "x,y\n", "VARIABLES=x y\n"]), st.lists(PIECES | st.text(max_size=2), max_size=25), OPTIONS)
def test_any_text_gives_a_table_or_our_error(folder, start, pieces, options):
    (folder / "fuzz.txt").write_bytes((start + "".join(pieces)).encode())
    assert_table_or_our_error(folder / "fuzz.txt", **options)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_damaged_file_gives_a_table_or_our_error(tmp_path, suffix):
    path, random = tmp_path / f"damaged{suffix}", np.random.default_rng(0)
    write_table(pd.DataFrame({"rig": ["a", "b"], "x [m]": [1.5, 2.5]}), path)
    whole = np.frombuffer(path.read_bytes(), dtype=np.uint8)
    for trial in range(40):
        content = whole[: random.integers(1, len(whole)) if trial % 4 == 0 else None].copy()
        content[random.integers(len(content), size=2)] = random.integers(256, size=2)
        path.write_bytes(content.tobytes())
        assert_table_or_our_error(path)


@pytest.mark.parametrize("locale", [",.", ";,", "\t."])
@pytest.mark.parametrize(
    "odd",
    ["", "B|7|N/A\n", "\n", "||\n", "# B|1|2.5\n", "B|1.5|2\n", "B|1|oops\n", '"B\nC"|1|2.5\n', "B|1\n", "Total|1|2\n"],
)
def test_the_fast_way_through_a_long_file_changes_nothing(saved, monkeypatch, locale, odd):
    def outcome():
        try:
            (sheet,) = read_sheets(path)
        except SimilitudeError as error:
            return str(error)
        return (
            sheet.frame.to_csv(),
            list(sheet.frame.dtypes),
            sheet.lines.tolist(),
            sheet.notes,
            sheet.warnings,
            sheet.faults,
        )

    text = "Title\nrig|n|p [Pa]\n" + "".join(f"A|{k}|{k / 7}\n" for k in range(250)) + odd
    path = saved(text.translate(str.maketrans("|.", locale)))
    careful = outcome()
    monkeypatch.setattr(bulk, "START", 1500)
    assert outcome() == careful
    assert odd or bulk.read_regular(path.read_bytes(), "table.csv", ReadOptions())


def test_no_written_number_looks_like_a_group_of_thousands(tmp_path):
    write_table(pd.DataFrame({"x": [1.125, -999.999, 0.125, 1.25, 1000.125]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().split() == ["x", "1.1250", "-999.9990", "0.1250", "1.25", "1000.125"]


def test_a_damaged_matlab_file_that_has_no_checksum_does_not_crash_scipy(tmp_path):
    path = tmp_path / "damaged.mat"
    savemat(path, {"x": [1.0, 2.0], "s": {"a": [1.0, 2.0], "n": np.array(["a", "b"], dtype=object)}})
    whole = path.read_bytes()
    for position in range(128, len(whole), 4):
        for value in (0, 14, 200):
            path.write_bytes(whole[:position] + bytes([value]) + whole[position + 1 :])
            assert_table_or_our_error(path)


def test_the_text_of_numbers_and_labels(tmp_path):
    numbers = [2.0, -0.0, 1.125, 1000.125, 0.1 + 0.2, 1e300, np.nan]
    write_table(
        pd.DataFrame({"x": numbers, "a, b": ['say "x"', "p,q", None, 3, True, "r\ns", "t"]}), tmp_path / "t.csv"
    )
    assert (tmp_path / "t.csv").read_bytes().decode().split("\r\n") == [
        'x,"a, b"',
        '2.0,"say ""x"""',
        '-0.0,"p,q"',
        "1.1250,",
        "1000.125,3",
        "0.30000000000000004,True",
        '1e+300,"r\ns"',
        ",t",
        "",
    ]
