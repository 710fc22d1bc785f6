import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from similitude.plots.axis import Axis, number


@given(st.floats(-1e12, 1e12), st.floats(-14, 12), st.booleans())
def test_ticks_are_distinct_inside_the_axis_and_say_their_value(low, power, log):
    values = [abs(low) + 1e-9, abs(low) + 1e-9 + 10**power] if log else [low, low + 10**power]
    axis = Axis.around("", values, log=log)
    ticks = axis.ticks()
    assert 2 <= len(ticks) <= 8
    assert len({text for _, text in ticks}) == len(ticks)
    for value, text in ticks:
        assert -1e-3 <= axis.fraction(value) <= 1 + 1e-3
        assert axis.fraction(float(text)) == pytest.approx(axis.fraction(value), abs=1e-3)
    assert axis.holds(np.array(values)).all()


@pytest.mark.parametrize("values", [[], [np.nan], [0.0], [5.0, 5.0], [-np.inf, 1.0], [1e-200]])
@pytest.mark.parametrize("log", [False, True])
def test_an_axis_has_a_length_whatever_it_holds(values, log):
    axis = Axis.around("", values, log=log)
    assert -np.inf < axis.low < axis.high < np.inf
    assert axis.ticks()


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.012345, "0.0123"),
        (101325.0, "101000"),
        (-0.0, "0"),
        (2.5e-7, "2.5e-7"),
        (3e9, "3e9"),
        (3.0001e-9, "3e-9"),
        (np.nan, "–"),
    ],
)
def test_numbers_are_short(value, text):
    assert number(value) == text
