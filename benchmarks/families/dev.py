"""Families for developing methods. Simulated rigs use published models with plausible, invented dimensions."""

import aerosandbox
import cantera
import fluids
import ht
import mf2
import neuralfoil
import numpy as np
import pandas as pd
from CoolProp.CoolProp import PropsSI
from pvlib import pvsystem
from recipe import Decades, Measured, Simulated, analytic, mf2_pair, packaged, r_table, settings
from smt.problems import WingWeight


def ethanol_engine():
    return Measured(
        source="Brinkman (1981), SAE 810345, as R's lattice::ethanol. A process is one compression ratio.",
        table=r_table("lattice", "ethanol", "C"),
        inputs=["E"],
        outputs=["NOx"],
        configuration=["C"],
    )


def concrete_ages():
    table = r_table("modeldata", "concrete", "age").query("age in (3, 7, 28, 56, 100)")
    return Measured(
        source="Yeh (1998), Cement and Concrete Research 28, as R's modeldata::concrete. A process is one age.",
        table=table,
        inputs=list(table.loc[:, "cement":"fine_aggregate"]),
        outputs=["compressive_strength"],
        configuration=["age"],
        targets=["age_7", "age_56"],
    )


def wind_turbines():
    curves = pd.read_csv(packaged("windpowerlib", "oedb/power_curves.csv"))
    table = curves.melt("turbine_type", var_name="wind_speed", value_name="power").astype({"wind_speed": float})
    table = table.merge(pd.read_csv(packaged("windpowerlib", "oedb/turbine_data.csv")), on="turbine_type")
    types = ["E-53/800", "E-70/2000", "N117/2400", "V112/3300", "E-126/7500"]
    table = table[table["turbine_type"].isin(types) & table["wind_speed"].between(3, 20)]
    return Measured(
        source="Makers' power curves (smoothed, partly calculated) from the Open Energy Database, in windpowerlib.",
        table=table.assign(process=table["turbine_type"].str.replace("/", "_")),
        inputs=["wind_speed"],
        outputs=["power"],
        configuration=["rotor_diameter"],
        targets=["N117_2400", "E-126_7500"],
    )


def house_insulation():
    return Measured(
        source="Whiteside's weekly gas use before and after insulating a house, as R's MASS::whiteside.",
        table=r_table("MASS", "whiteside", "Insul"),
        inputs=["Temp"],
        outputs=["Gas"],
        targets=["insul_After"],
    )


def car_economy():
    return Measured(
        source="StatLib's cars of 1970 to 1982, as R's ISLR::Auto. A process is one region of origin.",
        table=r_table("ISLR", "Auto", "origin"),
        inputs=["displacement", "horsepower", "weight", "acceleration", "year"],
        outputs=["mpg"],
        targets=["origin_2", "origin_3"],
    )


def crack_growth():
    return Measured(
        source="Hudak et al. (1978) by way of Lu and Meeker (1993), as R's nlme::Fatigue. A process is one specimen.",
        table=r_table("nlme", "Fatigue", "Path"),
        inputs=["cycles"],
        outputs=["relLength"],
    )


def drug_infusion():
    return Measured(
        source="Minto et al. (1997), Anesthesiology 86, as R's nlme::Remifentanil. A process is one subject.",
        table=r_table("nlme", "Remifentanil", "ID").query("ID <= 10"),
        inputs=["Time"],
        outputs=["conc"],
    )


def airfoil_stall():
    def model(section, alpha, reynolds, **_):
        return neuralfoil.get_aero_from_kulfan_parameters(section, alpha, reynolds, model_size="large")["CL"]

    def naca(digits):
        section = aerosandbox.Airfoil(f"naca{digits}").to_kulfan_airfoil().kulfan_parameters
        return {"section": section, "camber": int(digits[0]), "thickness": int(digits[2:])}

    return Simulated(
        source="NeuralFoil: NACA four-digit sections through stall.",
        model=model,
        processes={f"naca{digits}": naca(digits) for digits in ("0009", "0015", "2412", "4409", "4418")},
        ranges={"alpha": (-4, 22), "reynolds": (2e5, 1.5e6)},
        outputs=["lift_coefficient"],
        configuration=["camber", "thickness"],
        targets=["naca2412", "naca4409"],
    )


def solar_modules():
    def model(module, voltage, irradiance, temperature):
        reference = module[["alpha_sc", "a_ref", "I_L_ref", "I_o_ref", "R_sh_ref", "R_s", "Adjust"]]
        return max(pvsystem.i_from_v(voltage, *pvsystem.calcparams_cec(irradiance, temperature, *reference)), 0)

    library = pvsystem.retrieve_sam("CECMod").T
    modules = {f"cells_{n}": library[library["N_s"] == n].iloc[0] for n in (36, 54, 60, 72, 96)}
    return Simulated(
        source="pvlib's single-diode model of CEC-listed modules, each swept to its own open-circuit voltage.",
        model=model,
        processes={name: {"module": module} for name, module in modules.items()},
        ranges={"voltage": (0, 1), "irradiance": (200, 1100), "temperature": (10, 60)},
        own_ranges={name: {"voltage": (0, 0.95 * module["V_oc_ref"])} for name, module in modules.items()},
        outputs=["current"],
        targets=["cells_60", "cells_96"],
        noise=0.005,
    )


def pump_sizes():
    def model(diameter, slope, flow, speed):
        tip_speed = np.pi * diameter * speed / 60
        phi = flow / 3600 / (tip_speed * diameter**2) / 0.03  # 1 at the design flow
        friction = 0.08 * (tip_speed * diameter / 10) ** -0.2
        ideal = 0.66 - slope * phi
        psi = ideal - friction * phi**2 - 0.09 * (1 - phi) ** 2
        return psi * tip_speed**2 / 9.81, psi * phi / (ideal * (phi + 0.004 / diameter) + 0.5 * friction)

    pumps = settings("diameter slope", d080=(0.08, 0.13), d125=(0.125, 0.17), d200=(0.2, 0.12), d400=(0.4, 0.15))
    return Simulated(
        source="Euler's pump equation less friction, shock, leakage and disc losses. Flows differ 125-fold.",
        model=model,
        processes=pumps,
        ranges={"flow": (0, 1), "speed": (1200, 1800)},
        own_ranges={name: {"flow": np.array([1e3, 1.1e4]) * pump["diameter"] ** 3} for name, pump in pumps.items()},
        outputs=["head", "efficiency"],
        configuration=["diameter"],
        targets=["d400"],
        noise=0.01,
    )


def gas_cooler():
    def model(pressure, temperature, mass_flux, diameter=0.004):
        viscosity, conductivity, prandtl = PropsSI(["V", "L", "Prandtl"], "T", temperature, "P", pressure * 1e5, "CO2")
        reynolds = mass_flux * diameter / viscosity
        return ht.turbulent_Gnielinski(reynolds, prandtl, fluids.friction_factor(reynolds)) * conductivity / diameter

    return Simulated(
        source="CoolProp and Gnielinski's correlation: supercritical CO2, whose peak moves with pressure.",
        model=model,
        processes={f"bar_{p}": {"pressure": p} for p in (85, 92, 100, 110, 125)},
        ranges={"temperature": (295, 350), "mass_flux": (300, 1200)},
        outputs=["heat_transfer_coefficient"],
        configuration=["pressure"],
        targets=["bar_85", "bar_100"],
    )


def two_phase_lines():
    def model(fluid, quality, mass_flux, temperature, diameter):
        liquid, liquid_viscosity, tension = PropsSI(["D", "V", "I"], "T", temperature, "Q", 0, fluid)
        vapour, vapour_viscosity = PropsSI(["D", "V"], "T", temperature, "Q", 1, fluid)
        flow = mass_flux * np.pi * diameter**2 / 4
        return fluids.Friedel(flow, quality, liquid, vapour, liquid_viscosity, vapour_viscosity, tension, diameter)

    return Simulated(
        source="CoolProp and Friedel's correlation: refrigerants tested over partly shared temperatures and fluxes.",
        model=model,
        processes={fluid: {"fluid": fluid} for fluid in ("R134a", "Ammonia", "CO2", "Propane")},
        ranges={"quality": (0.05, 0.98), "mass_flux": (150, 600), "temperature": (270, 320), "diameter": (4e-3, 0.012)},
        own_ranges={
            "CO2": {"temperature": (240, 295), "mass_flux": (300, 1100)},
            "Ammonia": {"temperature": (245, 290), "mass_flux": (50, 250)},
        },
        outputs=["pressure_gradient"],
        targets=["CO2", "Ammonia"],
        noise=0.03,
    )


def heat_exchangers():
    def model(layout, area, hot_flow, cold_flow, hot_inlet, cold_inlet, glycol, fouling):
        hot, cold = 4190 * hot_flow, (4180 - 1600 * glycol) * cold_flow
        hot_film = 5000 * hot_flow**0.8 * (1 + 0.008 * (hot_inlet - 70))
        cold_film = 4000 * cold_flow**0.6 * np.exp(-1.3 * glycol + 0.012 * (cold_inlet - 20))
        least, most = sorted((hot, cold))
        units = area / (1 / hot_film + 1 / cold_film + fouling) / least
        return ht.effectiveness_from_NTU(units, least / most, layout) * least * (hot_inlet - cold_inlet)

    return Simulated(
        source="ht's effectiveness-NTU relations with power-law film coefficients. Areas differ twelvefold.",
        model=model,
        processes=settings(
            "layout area", small=("parallel", 1), shell=("S&T", 3), cross=("crossflow", 5), large=("counterflow", 12)
        ),
        ranges={
            "hot_flow": (0.4, 3),
            "cold_flow": (0.4, 3),
            "hot_inlet": (55, 95),
            "cold_inlet": (5, 35),
            "glycol": (0, 0.5),
            "fouling": (0, 4e-4),
        },
        outputs=["duty"],
        targets=["shell", "large"],
    )


def engine_mounts():
    def model(natural, damping, frequency, payload):
        ratio = frequency / natural * np.sqrt(1 + payload)
        loss = 2 * damping * ratio / np.sqrt(1 + payload)
        return np.sqrt((1 + loss**2) / ((1 - ratio**2) ** 2 + loss**2))

    return Simulated(
        source="Transmissibility of a damped mass on a spring: the resonance moves.",
        model=model,
        processes=settings("natural damping", soft=(11, 0.16), medium=(15, 0.1), firm=(19, 0.13), hard=(26, 0.2)),
        ranges={"frequency": (3, 45), "payload": (0, 0.6)},
        outputs=["transmissibility"],
        targets=["medium", "hard"],
        noise=0.02,
    )


def steam_reformer():
    gas = cantera.Solution("gri30.yaml")

    def model(approach, bypass, pressure_loss, temperature, pressure, steam_ratio):
        gas.TPX = temperature - approach, pressure * 1e5 * (1 - pressure_loss), {"CH4": 1, "H2O": steam_ratio}
        fed = gas["CH4"].Y[0]
        gas.equilibrate("TP")
        return (1 - bypass) * (1 - gas["CH4"].Y[0] / fed)

    return Simulated(
        source="Cantera: ideal equilibrium as the coarse model of a reformer with a temperature approach and a bypass.",
        model=model,
        processes=settings("approach bypass pressure_loss", coarse=(0, 0, 0), fine=(70, 0.06, 0.15)),
        ranges={"temperature": (750, 1350), "pressure": (3, 30), "steam_ratio": (1.5, 4.5)},
        outputs=["conversion"],
        targets=["fine"],
    )


def tubular_reactor():
    def model(cells, temperature, residence_time, feed, activity):
        """A -> B -> C, second and then first order, by implicit upwind steps."""
        first = activity * 0.8 * np.exp(7000 * (1 / 400 - 1 / temperature)) * residence_time / cells
        second = 0.12 * np.exp(9500 * (1 / 400 - 1 / temperature)) * residence_time / cells
        a, b = feed, 0.0
        for _ in range(cells):
            left = 2 * a / (1 + np.sqrt(1 + 4 * first * a))
            a, b = left, (b + a - left) / (1 + second)
        return b / feed, 1 - a / feed

    return Simulated(
        source="Consecutive reactions in a tube, solved on 1, 3 and 200 cells.",
        model=model,
        processes=settings("cells", coarse=[1], medium=[3], fine=[200]),
        ranges={"temperature": (360, 450), "residence_time": (1, 8), "feed": (0.5, 2), "activity": (0.6, 1.2)},
        outputs=["product_yield", "conversion"],
        targets=["fine"],
    )


def pipe_transition():
    def model(roughness, reynolds):
        turbulent = fluids.friction_factor(max(reynolds, 2300), roughness)
        return np.interp(reynolds, [2300, 4000], [64 / reynolds, turbulent])

    return Simulated(
        source="Laminar and Colebrook friction factors from fluids, bridged at transition, on partly shared ranges.",
        model=model,
        processes=settings("roughness", drawn=[2e-5], steel=[5e-4], cast=[4e-3], scaled=[2e-2]),
        ranges={"reynolds": Decades(700, 1e6)},
        own_ranges={"drawn": {"reynolds": Decades(500, 5e4)}, "steel": {"reynolds": Decades(8e3, 1e7)}},
        outputs=["friction_factor"],
        configuration=["roughness"],
        targets=["cast", "steel"],
        noise=0.015,
    )


def wing_weight():
    problem = WingWeight()

    def coarse(x):
        """Wing area to the power 0.8 in place of 0.758, and paint that does not grow with area."""
        area, paint = x[:, :1], x[:, 9:]
        return (problem(x) - area * paint) * area**0.042 + paint

    source = "SMT's wing weight (Forrester et al. 2008), with a coarse model that has a wrong exponent and paint term."
    return analytic(source, *problem.xlimits.T, fine=problem, coarse=coarse)


def nonlinear_sine():
    return analytic(
        "Perdikaris et al. (2017), Proceedings of the Royal Society A 473: the fine model squares the coarse one.",
        [0],
        [1],
        fine=lambda x: (x - np.sqrt(2)) * np.sin(8 * np.pi * x) ** 2,
        coarse=lambda x: np.sin(8 * np.pi * x),
    )


def hartmann6():
    return mf2_pair(mf2.hartmann6)


def six_hump_camelback():
    return mf2_pair(mf2.six_hump_camelback)


RECIPES = (
    *(ethanol_engine, concrete_ages, wind_turbines, house_insulation, car_economy, crack_growth, drug_infusion),
    *(airfoil_stall, solar_modules, pump_sizes, gas_cooler, two_phase_lines, heat_exchangers, engine_mounts),
    *(steam_reformer, tubular_reactor, pipe_transition),
    *(wing_weight, nonlinear_sine, hartmann6, six_hump_camelback),
)
