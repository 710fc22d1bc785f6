import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from similitude.errors import SettingError, UnitError
from similitude.tolerance import Tolerance


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 %", Tolerance(2)),
        ("±2% of reading, RMS", Tolerance(2)),
        ("2 per cent worst-case", Tolerance(2, "reading", "worst case")),
        ("1 % of full scale", Tolerance(1, "full scale")),
        ("0.5%FS max", Tolerance(0.5, "full scale", "worst case")),
        ("1 % of 500 kPa", Tolerance(5, "absolute", unit="kPa")),
        ("5kPa worst case", Tolerance(5, "absolute", "worst case", "kPa")),
        ("2 °C", Tolerance(2, "absolute", unit="°C")),
        ("1e-3", Tolerance(0.001, "absolute")),
        (0.25, Tolerance(0.25, "absolute")),
    ],
)
def test_spellings(text, expected):
    assert Tolerance.parse(text) == expected == Tolerance.parse(str(expected))


@pytest.mark.parametrize(
    "text", ["", "two", "-2 %", "0", "1e999", "2,5 %", "2 % of span", "2 3", "nan", True, "9" * 999]
)
def test_refusals(text):
    with pytest.raises(SettingError):
        Tolerance.parse(text)


def test_scores_match_their_definitions():
    errors, readings = [3, -4, np.nan], [100, -200, np.nan]
    assert Tolerance.parse("2 %").score(errors, readings) == pytest.approx(np.sqrt((1.5**2 + 1) / 2))
    assert Tolerance.parse("1 % FS worst case").score(errors, readings) == pytest.approx(2)
    assert Tolerance.parse("5 max").score(errors, readings) == pytest.approx(0.8)
    assert Tolerance.parse("2 %").shares([0, 1], [0, 0]).tolist() == [0, np.inf]
    assert np.isnan(Tolerance.parse("2 %").score([], []))
    assert Tolerance.parse("2 %").describe(1.5) == "3 % of reading"


def test_a_value_converts_as_a_difference():
    assert Tolerance.parse("9 degF").in_unit("degC").value == pytest.approx(5)
    for unit in ("K", ""):
        with pytest.raises(UnitError):
            Tolerance.parse("5 kPa").in_unit(unit)


WORDS = ["2", ".", "e", "-", "999", " ", "%", "of", "full scale", "reading", "kPa", "rms", "worst", ",", "±", "\n", "/"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(WORDS)).map("".join) | st.text())
def test_any_text_gives_a_tolerance_or_our_error(text):
    with contextlib.suppress(SettingError):
        assert 0 < Tolerance.parse(text).value < np.inf
