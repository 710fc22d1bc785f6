"""Families kept aside for judging a finished method. Reading this file while developing one spoils them."""

import cantera
import fluids
import mf2
import numpy as np
import pandas as pd
from CoolProp.CoolProp import PropsSI
from recipe import Decades, Measured, Simulated, analytic, mf2_pair, packaged, r_table, settings
from scipy.special import expit


def ground_motion():
    return Measured(
        source="Joyner and Boore (1981), BSSA 71, as R's nlme::Earthquake. A process is one earthquake.",
        table=r_table("nlme", "Earthquake", "Quake").groupby("process").filter(lambda rows: len(rows) > 10),
        inputs=["distance"],
        outputs=["accel"],
        configuration=["Richter"],
        targets=["quake_9", "quake_19"],
    )


def turboshafts():
    names = {
        "Manufacturer": "process",
        "Power (TO) [shp]": "power",
        "Length [in]": "length",
        "Width/Diameter [in]": "width",
        "Weight (dry) [lb]": "weight",
    }
    table = pd.read_excel(packaged("aerosandbox", "library/datasets/turbine_engines/data.xlsx"))
    table = table[list(names)].rename(columns=names).dropna().drop_duplicates()
    makers = list(table["process"].value_counts().index[:5])
    return Measured(
        source="Engine data sheets compiled by Nathan Meier (jet-engine.net), in AeroSandbox. A process is one maker.",
        table=table[table["process"].isin(makers)],
        inputs=["power", "length", "width"],
        outputs=["weight"],
        targets=makers[:2],
    )


def delta_wings():
    folder = "aerodynamics/aero_3D/test_aero_3D/test_aero_buildup/test_low_ar_wings_validation/data"
    sheet = pd.read_csv(packaged("aerosandbox", f"{folder}/wpd_datasets.csv"), skiprows=[1])
    wings = [
        pd.DataFrame({"process": f"ar_{ratio}", "aspect_ratio": ratio, "alpha": sheet[ratio], "lift": sheet[lift]})
        for ratio, lift in zip(sheet.columns[::2], sheet.columns[1::2], strict=True)
    ]
    return Measured(
        source="Wind-tunnel points in figure 12 of Polhamus (1966), NASA TN D-3767, as digitised in AeroSandbox.",
        table=pd.concat(wings),
        inputs=["alpha"],
        outputs=["lift"],
        configuration=["aspect_ratio"],
        targets=["ar_1.0", "ar_2.0"],
    )


def dialysers():
    return Measured(
        source="Vonesh and Carter (1992), Biometrics 48, as R's nlme::Dialyzer. A process is one blood flow rate.",
        table=r_table("nlme", "Dialyzer", "QB"),
        inputs=["pressure"],
        outputs=["rate"],
    )


def assay_runs():
    return Measured(
        source="Pinheiro and Bates (2000), as R's nlme::Relaxin. A process is one run of a bioassay.",
        table=r_table("nlme", "Relaxin", "Run"),
        inputs=["conc"],
        outputs=["cAMP"],
    )


def battery_cells():
    def model(capacity, resistance, plateau, tilt, charge, c_rate, temperature):
        cold = np.exp(2500 * (1 / temperature - 1 / 298))
        used = charge / (capacity * (1 - 0.025 * c_rate * cold))
        rest = plateau + tilt * (0.5 - used) + 0.15 * np.exp(-15 * used) - 0.7 * expit(18 * (used - 0.97))
        return rest - resistance * c_rate * cold

    cells = settings(
        "capacity resistance plateau tilt",
        lfp_2=(2.3, 0.04, 3.28, 0.12),
        nmc_3=(3.0, 0.08, 3.7, 0.7),
        nca_5=(4.8, 0.1, 3.65, 0.85),
        lfp_20=(20, 0.06, 3.26, 0.15),
    )
    return Simulated(
        source="An empirical discharge curve whose knee comes earlier when cold or fast. Capacities differ ninefold.",
        model=model,
        processes=cells,
        ranges={"charge": (0, 1), "c_rate": (0.2, 2), "temperature": (273, 318)},
        own_ranges={name: {"charge": (0, 0.92 * cell["capacity"])} for name, cell in cells.items()},
        outputs=["voltage"],
        configuration=["capacity"],
        targets=["nmc_3", "lfp_20"],
        noise=0.001,
    )


def induction_motors():
    def model(impedance, rotor, leakage, speed, voltage):
        slip = 1 - speed / 1500
        stator, branch = 0.03 + 0.5j * leakage, rotor * (1 + 0.8 * slip**2) / slip + 0.5j * leakage
        gap = 1 / (1 / branch + 1 / 3j)
        current = voltage / np.sqrt(3) / (impedance * (stator + gap))
        return 3 * abs(current) ** 2 * impedance * gap.real / (50 * np.pi)

    return Simulated(
        source="The equivalent circuit of cage motors fiftyfold apart in size: the breakdown torque moves.",
        model=model,
        processes=settings(
            "impedance rotor leakage",
            kw_1=(100, 0.07, 0.16),
            kw_4=(28, 0.05, 0.18),
            kw_15=(8, 0.032, 0.19),
            kw_55=(2, 0.02, 0.23),
        ),
        ranges={"speed": (100, 1480), "voltage": (320, 440)},
        outputs=["torque"],
        targets=["kw_4", "kw_55"],
    )


def control_valves():
    def model(size, rangeability, choke, fluid, lift, inlet_pressure, drop_ratio, temperature):
        density = PropsSI("D", "T", temperature, "P", inlet_pressure * 1e5, fluid)
        ratio = min(drop_ratio, choke)
        expansion = 1 - ratio / (3 * choke)
        return 31.6 * size * rangeability ** (lift - 1) * expansion * np.sqrt(ratio * inlet_pressure * density)

    return Simulated(
        source="IEC 60534 gas flow through equal-percentage valves, with CoolProp densities: a plateau once choked.",
        model=model,
        processes=settings(
            "size rangeability choke fluid",
            globe=(10, 30, 0.72, "Air"),
            cage=(40, 15, 0.6, "Methane"),
            butterfly=(160, 20, 0.35, "Nitrogen"),
            ball=(100, 45, 0.22, "CO2"),
        ),
        ranges={"lift": (0.4, 1), "inlet_pressure": (4, 12), "drop_ratio": (0.02, 0.8), "temperature": (280, 400)},
        own_ranges={"cage": {"inlet_pressure": (9, 30)}, "butterfly": {"inlet_pressure": (2, 6)}},
        outputs=["mass_flow"],
        targets=["cage", "butterfly"],
        noise=0.02,
    )


def exhaust_monoxide():
    gas = cantera.Solution("gri30.yaml")

    def model(fuel, equivalence_ratio, preheat, pressure):
        gas.TP = preheat, pressure * 1e5
        gas.set_equivalence_ratio(equivalence_ratio, fuel, "O2:1, N2:3.76")
        gas.equilibrate("HP")
        gas.SP = gas.s, gas.P / 4
        gas.equilibrate("SP")
        return 1e6 * gas["CO"].X[0]

    return Simulated(
        source="Cantera, GRI-Mech 3.0: equilibrium carbon monoxide after a fourfold expansion, with a knee.",
        model=model,
        processes=settings("fuel", methane=["CH4"], acetylene=["C2H2"], methanol=["CH3OH"], syngas=["CO:1, H2:1"]),
        ranges={"equivalence_ratio": (0.7, 1.3), "preheat": (300, 700), "pressure": (5, 40)},
        outputs=["co_ppm"],
    )


def fluidised_beds():
    def model(grain, density, velocity, height):
        packed = fluids.Ergun(grain, 0.43, velocity, 1.2, 1.8e-5, height)
        return min(packed, 0.57 * density * 9.81 * height)

    return Simulated(
        source="Ergun's equation from fluids, up to the plateau at which the bed's weight is carried.",
        model=model,
        processes=settings("grain density", sand=(3e-4, 2600), glass=(5e-4, 2500), resin=(8e-4, 1200)),
        ranges={"velocity": Decades(0.01, 0.8), "height": (0.2, 0.6)},
        outputs=["pressure_drop"],
        configuration=["grain", "density"],
        noise=0.015,
    )


def gas_turbine_cycle():
    def model(hot_cp, hot_gamma, bleed, ratio, firing, ambient, compressor, turbine, loss, recuperator):
        delivery = ambient * ratio ** (0.2857 / compressor)
        exhaust = firing * (ratio * (1 - loss)) ** (-turbine * (1 - 1 / hot_gamma))
        core = 1 - bleed * (firing - 1100) / 500
        work = core * hot_cp * (firing - exhaust) - 1.005 * (delivery - ambient)
        return work / (core * hot_cp * (firing - delivery - recuperator * max(exhaust - delivery, 0))), work

    return Simulated(
        source="A recuperated Brayton cycle: cold-air analysis as the coarse model of one with hot gas and cooling.",
        model=model,
        processes=settings("hot_cp hot_gamma bleed", coarse=(1.005, 1.4, 0), fine=(1.17, 1.32, 0.14)),
        ranges={
            "ratio": (4, 24),
            "firing": (1200, 1700),
            "ambient": (255, 315),
            "compressor": (0.85, 0.92),
            "turbine": (0.84, 0.91),
            "loss": (0.03, 0.1),
            "recuperator": (0.5, 0.9),
        },
        outputs=["efficiency", "specific_work"],
        targets=["fine"],
    )


def paciorek():
    return mf2_pair(mf2.adjustable.paciorek(0.5))


def park91b():
    return mf2_pair(mf2.park91b)


def output_stage():
    def fine(x):
        upper, lower, feedback, first, second, gain = x.T
        base, load = 12 * lower / (upper + lower), gain * (second + 9)
        return ((base + 0.74) * load + 11.35 * feedback + 0.74 * feedback * load / first) / (load + feedback)

    low, high = np.array([50, 25, 0.5, 1.2, 0.25, 50]), np.array([150, 70, 3, 2.5, 1.2, 300])
    source = "The OTL circuit of Ben-Ari and Steinberg (2007), with a coarse copy whose inputs are warped."
    return analytic(source, low, high, fine=fine, coarse=lambda x: 0.9 * fine(low * (x / low) ** 0.8))


RECIPES = (
    *(ground_motion, turboshafts, delta_wings, dialysers, assay_runs),
    *(battery_cells, induction_motors, control_valves, exhaust_monoxide, fluidised_beds, gas_turbine_cycle),
    *(paciorek, park91b, output_stage),
)
