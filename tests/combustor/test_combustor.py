import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import brentq

from similitude import Family, SimilitudeError
from similitude.combustor import FailedRun, crocco, duct, simulate

AIR = {"gamma": 1.4, "mach": 3.0}


def one(form, **conditions):
    return form(conditions).iloc[0]


@pytest.mark.parametrize("form", [duct, crocco])
def test_no_heat_and_constant_area_change_nothing(form):
    run = one(form, phi=0, area_ratio=1, friction=0)
    assert (run.exit_mach, run.recovery) == pytest.approx((3, 1))


def test_isentropic_expansion():
    run = one(duct, phi=0, area_ratio=2, friction=0, **AIR)
    assert (run.exit_mach, run.recovery) == pytest.approx((3.73938116, 1), abs=1e-7)


@pytest.mark.parametrize("form", [duct, crocco])
def test_rayleigh_flow(form):
    trace = 1e-12  # of fuel, so that it brings heat and no mass
    heat = {"stoichiometric_ratio": trace, "efficiency": 1, "heating_value": 0.3 * 2400 * 3.5 * 287 / trace}
    run = one(form, phi=1, area_ratio=1, friction=0, **heat, **AIR)
    assert run.exit_total_temperature == pytest.approx(1.3 * 2400)
    assert (run.exit_mach, run.recovery) == pytest.approx((1.74009166, 0.37063433), abs=1e-7)


def test_fanno_flow():
    run = one(duct, phi=0, area_ratio=1, friction=0.005, length=10, **AIR)
    assert (run.exit_mach, run.recovery) == pytest.approx((2.05872046, 0.41871659), abs=1e-7)


def test_reference_point():
    run = one(duct, phi=0.5, area_ratio=2)
    assert (run.exit_mach, run.recovery) == pytest.approx((1.909619, 0.2058875), rel=4e-7)
    assert run.exit_temperature == pytest.approx(2222.48, abs=0.005)
    assert run.exit_total_pressure == pytest.approx(3e6 * run.recovery)
    run = one(crocco, phi=0.5, area_ratio=2)
    assert (run.exit_mach, run.recovery) == pytest.approx((1.885712, 0.2016986), rel=4e-7)


@pytest.mark.parametrize(("form", "limit"), [(duct, 0.926), (crocco, 0.855)])
def test_choking_is_a_failed_run_with_its_reason(form, limit):
    runs = form(pd.DataFrame({"phi": [limit - 5e-4, limit + 5e-4]}, index=["lit", "choked"]), area_ratio=1.5)
    assert runs.loc["lit"].drop("failure").notna().all()
    assert pd.isna(runs.failure["lit"])
    assert runs.loc["choked"].drop("failure").isna().all()
    assert runs.failure["choked"].startswith("choked")


def test_choking_is_found_inside_a_duct_whose_exit_would_be_supersonic():
    conditions = {"phi": 1, "area_ratio": 3, "mach": 1.6}
    assert one(crocco, **conditions).exit_mach > 1
    assert int(one(duct, **conditions).failure.split()[2].rstrip("%")) < 50


def test_a_single_run_gives_numbers_or_raises_its_reason():
    assert simulate({"phi": 0.5}, crocco, area_ratio=2)["recovery"] == pytest.approx(0.2016986)
    with pytest.raises(FailedRun, match="choked at"):
        simulate({"phi": 0.95, "area_ratio": 1.5})


def test_crocco_satisfies_its_three_equations():
    run = one(crocco, phi=0.3, area_ratio=2.4)
    z = run.exit_pressure * 2.4 / (3e6 / (1 + 0.165 * 9) ** (1.33 / 0.33))
    epsilon = brentq(lambda e: z * (e + 1.33 * run.exit_mach**2) - (e + 1.33 * 9), -100, 100)
    assert z == pytest.approx(2.4 ** (1 / (1 - epsilon)))


def test_rich_duct_against_the_momentum_equation():
    gamma, fuel, ratio = 1.33, 1.2 * 0.0291, 3.0
    heat = (0.8 * 0.0291 * 119.96e6 / (gamma * 287 / (gamma - 1)) + fuel * 300) / 2400

    def force(x, mach):
        burnt = 3 * x / (1 + 2 * x)
        return np.sqrt((1 + fuel * burnt) * (1 + heat * burnt) / (mach**2 + 0.165 * mach**4))

    def mach_at(x, impulse):
        return brentq(lambda m: force(x, m) * (1 + gamma * m**2) - impulse, 1, 9)

    def rate(x, impulse):
        mach, area = mach_at(x, impulse[0]), 1 + (ratio - 1) * x
        return [force(x, mach) * ((ratio - 1) / area - gamma * mach**2 * 2 * 0.002 * 6 / np.sqrt(area))]

    impulse = solve_ivp(rate, (0, 1), [force(0, 3) * (1 + gamma * 9)], rtol=1e-10, atol=1e-12).y[0, -1]
    assert one(duct, phi=1.2, area_ratio=ratio).exit_mach == pytest.approx(mach_at(1, impulse), rel=1e-6)


@pytest.mark.parametrize("form", [duct, crocco])
def test_a_larger_area_ratio_lowers_the_recovery(form):
    assert (np.diff(form({"area_ratio": [1.5, 2, 2.4, 3]}, phi=0.5).recovery) < 0).all()


@pytest.mark.parametrize(
    ("points", "constants", "message"),
    [
        ({"phi": [0.5]}, {}, "no column 'area_ratio'"),
        ({"phi": [0.5, -1]}, {"area_ratio": 2}, "'phi' is -1 in row 1"),
        ({"phi": [np.nan]}, {"area_ratio": 2}, "'phi' is nan"),
        ({"phi": [0.5]}, {"area_ratio": 2, "mach": 0.8}, "above 1"),
        ({"phi": [0.5]}, {"area_ratio": 2, "gama": 1.4}, "Did you mean 'gamma'"),
        ({"phi": [0.5]}, {"area_ratio": 2, "phi": 0.3}, "Give it once"),
    ],
)
def test_bad_conditions_are_named(points, constants, message):
    with pytest.raises(SimilitudeError, match=message):
        duct(points, **constants)


def test_the_coarse_form_is_a_base_for_the_fine_one_though_it_chokes_in_the_range():
    family = Family.fit(
        base=crocco,
        inputs=["phi"],
        outputs=["recovery"],
        configuration=["area_ratio"],
        ranges={"phi": (0.1, 0.9)},
        method="staged",
    )
    runs, points = pd.DataFrame({"phi": [0.1, 0.3, 0.55, 0.8]}), pd.DataFrame({"phi": np.linspace(0.1, 0.8, 20)})
    model = family.migrate(runs.join(duct(runs, area_ratio=1.5)), {"area_ratio": 1.5})
    assert model.predict(points).recovery.to_numpy() == pytest.approx(duct(points, area_ratio=1.5).recovery, rel=0.01)
