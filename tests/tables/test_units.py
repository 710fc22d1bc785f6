import math
import subprocess
import sys

import numpy as np
import pint
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from similitude.errors import UnitError
from similitude.units import absolute_offset, convert, convert_difference, is_unit, same_unit

POUND, FOOT, GRAVITY = 0.45359237, 0.3048, 9.80665
PSI = POUND * GRAVITY / 0.0254**2


@pytest.mark.parametrize(
    ("value", "source", "target", "expected"),
    [
        (20, "°C", "K", 293.15),
        (212, "deg F", "C", 100),
        (491.67, "degR", "℃", 0),
        (9, "delta_degF", "K", 5),
        (1, "PSIA", "Pa", PSI),
        (1, "psig", "Pa", PSI + 101325),
        (1, "barg", "kPa(g)", 100),
        (1, "bar (g)", "kPa abs", 201.325),
        (1, "psid", "N/m2", PSI),
        (1, "kW/m2", "W/cm²", 0.1),
        (1, "W/m2K", "kW m^-2 K**-1", 1e-3),
        (1, "W/mK", "W/(cm·°C)", 0.01),
        (1, "kJ/kg K", "J/kg/K", 1000),
        (3600, "lb/h", "kg/s", POUND),
        (1, "lb", "N", POUND * GRAVITY),
        (1, "ft-lb", "Nm", POUND * GRAVITY * FOOT),
        (60, "cfm", "m3/s", FOOT**3),
        (1, "mil", "µm", 25.4),
        (60, "RPM", "Hz", 1),
        (60, "1/min", "rpm", 60),
        (60, "rpm", "rad/s", 2 * math.pi),
        (50, "%", "-", 0.5),
        (3, "counts per tick", "counts per tick", 3),
    ],
)
def test_conversions_match_their_definitions(value, source, target, expected):
    assert convert(value, source, target) == pytest.approx(expected, abs=1e-9)
    assert convert(np.array([expected]), target, source) == pytest.approx([value])


def test_the_pressures_that_skip_pint_agree_with_it():
    registry = pint.UnitRegistry()
    for unit in ["hPa", "kPa", "MPa", "mbar", "bar", "atm", "psi", "torr", "mmHg", "inHg", "mmH2O"]:
        assert convert(1.0, unit, "Pa") == pytest.approx(registry.Quantity(1, unit).m_as("Pa"), rel=1e-12)


def test_differences_have_no_offset_and_gauge_follows_the_atmosphere():
    assert convert_difference(9, "degF", "degC") == pytest.approx(5)
    assert convert_difference(1, "psig", "Pa") == pytest.approx(PSI)
    assert convert(10, "kPag", "kPa", atmosphere=84_000) == pytest.approx(94)


def test_absolute_offsets():
    offsets = [absolute_offset(unit) for unit in ["°C", "degF", "psig", "psia", "K", "degC/s", "", "widgets"]]
    assert offsets == pytest.approx([273.15, 459.67, 101325 / PSI, 0, 0, 0, 0, 0])


@pytest.mark.parametrize(
    ("source", "target"),
    [("kPa", "K"), ("psid", "psig"), ("delta_degC", "degF"), ("deg", "%"), ("rad/s", "Hz"), ("lbm", "N"), ("dB", "-")],
)
def test_what_cannot_be_converted_is_refused(source, target):
    with pytest.raises(UnitError, match=source):
        convert(1.0, source, target)


def test_spellings():
    assert same_unit("deg C", "[°C]")
    assert not same_unit("mW", "MW")
    assert not same_unit("psi", "psig")
    assert [is_unit(text) for text in ["kW/m2", "-", "input", "eta", ""]] == [True, True, False, False, False]


@pytest.mark.parametrize("unit", ["9**9**9**9", "m^99999999", "(((Ym^9)^9)^9)^9", "__import__('os')", "(" * 10**6])
def test_hostile_units_are_refused(unit):
    with pytest.raises(UnitError):
        convert(1.0, unit, "m")


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"()/^*-. 1290%°_", "m", "Qm", "degC", "psig", "rpm", "dB"]) | st.text(max_size=2)))
def test_any_text_converts_or_gives_our_error(pieces):
    try:
        assert math.isfinite(convert(1.0, "".join(pieces), "m"))
    except UnitError as error:
        assert "\n" not in str(error)


def test_common_units_do_not_load_pint():
    code = "from similitude.units import *; convert(1, 'psig', 'kPa'); convert(1, '°C', 'K'); is_unit('kW/m2')"
    subprocess.run([sys.executable, "-c", f"{code}; import sys; assert 'pint' not in sys.modules"], check=True)
