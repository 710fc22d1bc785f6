"""Simulated families for developing methods: published models with plausible, invented dimensions."""

import aerosandbox
import cantera
import fluids
import ht
import neuralfoil
import numpy as np
from CoolProp.CoolProp import PropsSI
from pvlib import iam, pvsystem
from recipe import Decades, Simulated, settings
from scipy.integrate import odeint, solve_ivp
from scipy.optimize import brentq
from scipy.special import expit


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


def ball_drag():
    def model(diameter, delay, speed, temperature):
        density, viscosity = PropsSI(["D", "V"], "T", temperature, "P", 1e5, "Air")
        coefficient = fluids.drag.Morrison(min(delay * density * speed * diameter / viscosity, 1e6))
        return coefficient * density * speed**2 * np.pi * diameter**2 / 8

    return Simulated(
        source="Morrison's sphere drag from fluids, with a drag crisis that roughness brings forward.",
        model=model,
        processes=settings(
            "diameter delay", dimpled=(0.043, 4), seamed=(0.074, 1.7), panelled=(0.22, 1.1), smooth=(0.15, 1)
        ),
        ranges={"speed": (5, 55), "temperature": (265, 315)},
        outputs=["drag"],
        configuration=["diameter"],
        targets=["seamed", "panelled"],
        noise=0.02,
    )


def pool_boiling():
    def model(fluid, superheat, pressure, roughness):
        critical, molar_mass = PropsSI("Pcrit", fluid), 1e3 * PropsSI("M", fluid)
        liquid, liquid_enthalpy, tension = PropsSI(["D", "H", "I"], "P", pressure * 1e5, "Q", 0, fluid)
        vapour, vapour_enthalpy = PropsSI(["D", "H"], "P", pressure * 1e5, "Q", 1, fluid)
        nucleate = superheat * ht.Cooper(pressure * 1e5, critical, molar_mass, Te=superheat, Rp=roughness * 1e-6)
        limit = ht.Zuber(tension, vapour_enthalpy - liquid_enthalpy, liquid, vapour)
        return min(nucleate + 250 * superheat**1.25, limit)

    return Simulated(
        source="CoolProp and ht: free convection and Cooper's nucleate boiling, capped at Zuber's critical heat flux.",
        model=model,
        processes={fluid: {"fluid": fluid} for fluid in ("Water", "R134a", "Ammonia", "Pentane", "Ethanol")},
        ranges={"superheat": (3, 28), "pressure": (1, 8), "roughness": Decades(0.3, 3)},
        own_ranges={"R134a": {"pressure": (4, 16)}, "Ammonia": {"pressure": (5, 20)}},
        outputs=["heat_flux"],
        targets=["R134a", "Ethanol"],
    )


def journal_bearings():
    def model(diameter, width, clearance, load, speed, supply_temperature):
        radius, length, gap = diameter / 2, width * diameter, clearance * diameter / 2
        rubbing = np.pi * diameter * speed / 60

        def state(eccentricity):
            """The viscosity that carries the load, and the power that it then dissipates."""
            closeness = 1 - eccentricity**2
            lift = eccentricity * np.sqrt(np.pi**2 * closeness + 16 * eccentricity**2) / closeness**2
            viscosity = 4 * load * gap**2 / (rubbing * length**3 * lift)
            return viscosity, 2 * np.pi * viscosity * rubbing**2 * radius * length / gap / np.sqrt(closeness)

        def imbalance(eccentricity):
            viscosity, power = state(eccentricity)
            rise = 0.8 * power / (1.7e6 * rubbing * gap * length * eccentricity)
            return np.log(viscosity / 1e-4) - 800 / (supply_temperature + rise + 95)

        eccentricity = brentq(imbalance, 1e-3, 0.999)
        return 1e6 * gap * (1 - eccentricity), state(eccentricity)[1]

    bearings = settings(
        "diameter width clearance",
        d025=(0.025, 0.6, 2e-3),
        d060=(0.06, 0.4, 1.5e-3),
        d120=(0.12, 0.5, 1.4e-3),
        d300=(0.3, 0.45, 1.1e-3),
    )
    return Simulated(
        source="Short-bearing theory with a heat balance on the oil. Diameters differ twelvefold.",
        model=model,
        processes=bearings,
        ranges={"load": (0, 1), "speed": (500, 3000), "supply_temperature": (30, 70)},
        own_ranges={name: {"load": np.array([2e5, 2e6]) * one["diameter"] ** 2} for name, one in bearings.items()},
        outputs=["film_thickness", "power_loss"],
        configuration=["diameter"],
        targets=["d060", "d300"],
    )


def fuel_cells():
    def model(membrane, exchange, limit, current_density, temperature, pressure, humidity):
        oxygen = 0.21 * (pressure - humidity * PropsSI("P", "T", temperature, "Q", 0, "Water") / 1e5)
        thermal = 8.314 * temperature / 96485
        rest = 1.229 - 8.5e-4 * (temperature - 298) + thermal / 2 * np.log(pressure * np.sqrt(oxygen))
        activity = exchange * oxygen * np.exp(7900 * (1 / 353 - 1 / temperature))
        water = 0.043 + 17.81 * humidity - 39.85 * humidity**2 + 36 * humidity**3
        conductivity = (0.005139 * water - 0.00326) * np.exp(1268 * (1 / 303 - 1 / temperature))
        kinetic = thermal * np.log((current_density + 0.003) / activity)
        ohmic = current_density * (0.03 + membrane * 1e-4 / conductivity)
        starvation = 0.1 * (current_density / (limit * (oxygen / 0.3) ** 0.25)) ** 5
        return max(rest - kinetic - ohmic - starvation, 0)

    return Simulated(
        source="Polarisation of PEM fuel cells: Nernst, Tafel, a drying membrane and a mass-transport knee.",
        model=model,
        processes=settings(
            "membrane exchange limit",
            um_18=(18, 3e-5, 1.9),
            um_25=(25, 1e-5, 1.3),
            um_50=(50, 4e-5, 1.5),
            um_125=(125, 2e-5, 0.9),
        ),
        ranges={"current_density": (0.02, 1.5), "temperature": (323, 353), "pressure": (1.3, 3), "humidity": (0.6, 1)},
        own_ranges={"um_18": {"current_density": (0.2, 2.2)}, "um_125": {"current_density": (0.02, 0.9)}},
        outputs=["voltage"],
        configuration=["membrane"],
        targets=["um_18", "um_25"],
        noise=0.01,
    )


def heat_sinks():
    def model(conductivity, width, fan, gap, thickness, height, length, base, fan_speed, source_share):
        channels = width / (gap + thickness)
        area, hydraulic = channels * gap * height, 2 * gap * height / (gap + height)

        def surplus(speed):
            drop = 48 * 1.85e-5 * speed * length / hydraulic**2 + 0.9 * speed**2
            return fan * (fan_speed**2 - (speed * area / (0.15 * width)) ** 2) - drop

        speed = brentq(surplus, 0, 100)
        film = ht.laminar_entry_Baehr_Stephan(speed * hydraulic / 1.6e-5, 0.71, length, hydraulic) * 0.026 / hydraulic
        fin, stream = height * np.sqrt(2 * film / (conductivity * thickness)), 1180 * speed * area
        surface = channels * length * (2 * height * np.tanh(fin) / fin + gap)
        spreading = (1 - source_share) ** 1.5 / (2 * conductivity * source_share * np.sqrt(width * length))
        spreading /= np.tanh(2 * np.pi * base / np.sqrt(width * length))
        return 1 / (stream * -np.expm1(-film * surface / stream)) + spreading, 1e3 * speed * area

    return Simulated(
        source="Ducted plate-fin heat sinks on a fan curve: ht's laminar entry flow, fin efficiency and spreading.",
        model=model,
        processes=settings(
            "conductivity width fan",
            cast=(100, 0.08, 40),
            extruded=(200, 0.06, 25),
            copper=(390, 0.05, 120),
            wide=(200, 0.15, 60),
        ),
        ranges={
            "gap": (1e-3, 4e-3),
            "thickness": (4e-4, 1.5e-3),
            "height": (0.015, 0.05),
            "length": (0.05, 0.12),
            "base": (3e-3, 0.01),
            "fan_speed": (0.5, 1),
            "source_share": (0.3, 0.7),
        },
        outputs=["thermal_resistance", "air_flow"],
        targets=["cast", "copper"],
    )


def quenched_plate():
    def model(cells, steps, time, thickness, film, start):
        """Implicit finite volumes over half the plate, with properties taken from the step before."""
        size, temperature = thickness / 2 / cells, np.full(cells, start)
        links = np.diff(np.eye(cells), axis=0)
        for _ in range(steps):
            conductivity = 15 + 0.013 * temperature
            storage = 7900 * (480 + 0.18 * temperature) * size * steps / time
            matrix = np.diag(storage) + links.T * (conductivity[1:] + conductivity[:-1]) / (2 * size) @ links
            matrix[-1, -1] += 1 / (1 / film + size / 2 / conductivity[-1])
            temperature = np.linalg.solve(matrix, storage * temperature)
        return 30 + temperature[0]

    return Simulated(
        source="The core of a quenched steel plate, solved on 2 cells and 2 time steps and on 30 cells and 100 steps.",
        model=model,
        processes=settings("cells steps", coarse=(2, 2), fine=(30, 100)),
        ranges={"time": (5, 150), "thickness": (0.015, 0.06), "film": Decades(400, 5000), "start": (750, 1000)},
        outputs=["core_temperature"],
        targets=["fine"],
    )


def strut_buckling():
    def model(modulus, strength, imperfection, diameter, length, wall_share, eccentricity):
        bore = diameter * (1 - 2 * wall_share)
        area, gyration = np.pi / 4 * (diameter**2 - bore**2), np.hypot(diameter, bore) / 4
        slenderness = length / gyration / np.pi * np.sqrt(strength / modulus)
        bow = imperfection * max(slenderness - 0.2, 0) + eccentricity * diameter**2 / (2 * gyration**2)
        mean = (1 + bow + slenderness**2) / 2
        return area * strength / (mean + np.sqrt(mean**2 - slenderness**2)) / 1e3

    return Simulated(
        source="The Perry-Robertson formula for tubes: a plateau at the squash load, then Euler buckling.",
        model=model,
        processes=settings(
            "modulus strength imperfection diameter",
            mild=(210e9, 235e6, 0.21, 0.06),
            strong=(210e9, 690e6, 0.13, 0.09),
            aluminium=(70e9, 240e6, 0.2, 0.04),
            stainless=(195e9, 210e6, 0.49, 0.14),
        ),
        ranges={"length": (0.3, 4), "wall_share": (0.04, 0.1), "eccentricity": (0, 0.05)},
        own_ranges={"aluminium": {"length": (0.15, 1.8)}, "stainless": {"length": (2, 9)}},
        outputs=["failure_load"],
        targets=["aluminium", "strong"],
        noise=0.025,
    )


def tyre_grip():
    def model(grip, stiffness, shape, fade, slip, load, speed):
        peak = grip * (1 - 0.04 * (load - 4)) * np.exp(-fade * slip * speed)
        reach = stiffness * (load / 4) ** -0.3 * slip / (shape * grip)
        return load * peak * np.sin(shape * np.arctan(0.6 * reach + 0.4 * np.arctan(reach)))

    return Simulated(
        source="The magic formula for braking force, with load sensitivity and sliding fade: the peak moves.",
        model=model,
        processes=settings(
            "grip stiffness shape fade",
            dry=(1.1, 22, 1.6, 0.006),
            wet=(0.7, 20, 1.7, 0.025),
            snow=(0.3, 7, 1.4, 0.003),
            gravel=(0.6, 6, 1.15, 0),
            racing=(1.6, 45, 1.75, 0.004),
        ),
        ranges={"slip": (0.005, 0.5), "load": (2, 7), "speed": (10, 35)},
        outputs=["braking_force"],
        targets=["wet", "racing"],
    )


def distillation_columns():
    def model(stages, volatility, reflux, draw, feed):
        def march(top):
            """Step down from the condenser, and return how far the last stage misses the overall balance."""
            bottom, vapour = (feed - draw * top) / (1 - draw), top
            for stage in range(1, stages + 1):
                liquid = vapour / (volatility - (volatility - 1) * vapour)
                down, net = reflux * draw, draw * top
                if stage > stages // 2:
                    down, net = down + 1, net - feed
                vapour = min(max((down * liquid + net) / ((reflux + 1) * draw), 0), 1)
            return liquid - bottom

        top = brentq(march, feed, min(1, feed / draw))
        return top, top * draw / feed

    return Simulated(
        source="Binary columns, stage by stage at constant molar overflow: a knee where the draw equals the feed.",
        model=model,
        processes=settings(
            "stages volatility", short=(6, 2.5), medium=(12, 2.4), close=(30, 1.35), easy=(10, 5), tall=(24, 2)
        ),
        ranges={"reflux": (1, 6), "draw": (0.25, 0.7), "feed": (0.3, 0.6)},
        own_ranges={"close": {"reflux": (4, 14)}, "easy": {"reflux": (0.4, 2.5)}},
        outputs=["purity", "recovery"],
        configuration=["stages", "volatility"],
        targets=["medium", "close"],
    )


def rankine_fluids():
    def model(fluid, evaporation, condensation, source, superheat):
        low, liquid, density = PropsSI(["P", "H", "D"], "T", condensation, "Q", 0, fluid)
        high, boiling = PropsSI(["P", "H"], "T", evaporation, "Q", 0, fluid)
        inlet, entropy = PropsSI(["H", "S"], "T", evaporation + superheat, "P", high, fluid)
        pumping = (high - low) / density / 0.7
        work = 0.8 * (inlet - PropsSI("H", "P", low, "S", entropy, fluid)) - pumping
        heat = inlet - liquid - pumping
        flow = 4.25 * min((source - evaporation - 5) / (inlet - boiling), (source - condensation - 10) / heat)
        return flow * work, work / heat

    return Simulated(
        source="CoolProp: organic Rankine cycles on a stream of hot water, whose best evaporation temperature moves.",
        model=model,
        processes={fluid: {"fluid": fluid} for fluid in ("R245fa", "Isobutane", "Pentane", "R236ea", "Ammonia")},
        ranges={"evaporation": (330, 398), "condensation": (293, 318), "source": (415, 445), "superheat": (1, 10)},
        outputs=["power", "efficiency"],
        targets=["Isobutane", "Ammonia"],
    )


def dust_cyclones():
    def model(diameter, turns, sharpness, heads, flow, grain, temperature, loading):
        density, viscosity = PropsSI(["D", "V"], "T", temperature, "P", 1e5, "Air")
        speed = flow / (0.1 * diameter**2)
        cut = 1e6 * np.sqrt(9 * viscosity * 0.2 * diameter / (2 * np.pi * turns * speed * 2000))
        escaping = (1 + loading / 5) ** -0.18 / (1 + (grain / cut) ** sharpness)
        return 1 - escaping, heads * density * speed**2 / 2 / (1 + 0.02 * loading**0.6)

    cyclones = settings(
        "diameter turns sharpness heads",
        d005=(0.05, 5, 3.5, 5),
        d020=(0.2, 6, 2.6, 6.4),
        d060=(0.6, 4.5, 2, 8),
        d150=(1.5, 3.5, 1.7, 7.2),
    )
    return Simulated(
        source="Lapple's cut size and a logistic grade curve, corrected for dust loading. Diameters differ thirtyfold.",
        model=model,
        processes=cyclones,
        ranges={"flow": (0, 1), "grain": Decades(0.5, 20), "temperature": (290, 600), "loading": (1, 100)},
        own_ranges={name: {"flow": np.array([0.8, 2.5]) * one["diameter"] ** 2} for name, one in cyclones.items()},
        outputs=["efficiency", "pressure_drop"],
        configuration=["diameter"],
        targets=["d020", "d150"],
    )


def ball_flight():
    def model(drag, lift, speed, angle, spin, wind):
        def motion(_, state):
            air = complex(state[2] + wind, state[3])
            ratio = 0.021 * spin * np.pi / 30 / abs(air)
            force = 0.019 * abs(air) * air * complex(-drag * (1 + ratio), lift * ratio / (0.25 + ratio))
            return *state[2:], force.real, force.imag - 9.81

        def landing(_, state):
            return state[1]

        landing.terminal, landing.direction = True, -1
        start = [0, 0.01, speed * np.cos(np.radians(angle)), speed * np.sin(np.radians(angle))]
        flight = solve_ivp(motion, (0, 30), start, events=landing, rtol=1e-7)
        return flight.y[0, -1], flight.t[-1]

    return Simulated(
        source="The flight of a golf ball, with a coarse model that lacks the lift of its spin.",
        model=model,
        processes=settings("drag lift", coarse=(0.22, 0), fine=(0.22, 0.55)),
        ranges={"speed": (35, 75), "angle": (8, 45), "spin": (1500, 7000), "wind": (-6, 6)},
        outputs=["carry", "flight_time"],
        targets=["fine"],
    )


def fermenters():
    def model(fastest, optimum, ceiling, best_ph, tolerance, temperature, ph, sugar, time):
        warmth = (ceiling - temperature) / (ceiling - optimum)
        warmth *= ((temperature - 5) / (optimum - 5)) ** ((optimum - 5) / (ceiling - optimum))
        rate = fastest * max(warmth, 0) / (1 + 0.1 * 10 ** (ph - best_ph) + 0.1 * 10 ** (best_ph - ph))

        def growth(cells, _):
            left = np.maximum(sugar - (cells - 0.2) / 0.1, 0)
            return rate * cells * left / (2 + left + left**2 / 400) * (1 - 0.45 * (sugar - left) / tolerance)

        return 4.5 * (odeint(growth, 0.2, [0, time])[-1, 0] - 0.2)

    return Simulated(
        source="Batch growth with sugar and ethanol inhibition, for strains that differ in best temperature and pH.",
        model=model,
        processes=settings(
            "fastest optimum ceiling best_ph tolerance",
            baker=(0.35, 32, 42, 4.8, 90),
            lager=(0.26, 26, 36, 4.5, 70),
            hardy=(0.42, 38, 47, 5.2, 55),
            wine=(0.28, 29, 39, 4, 115),
        ),
        ranges={"temperature": (18, 38), "ph": (3.5, 6), "sugar": (80, 200), "time": (14, 36)},
        outputs=["ethanol"],
        targets=["baker", "hardy"],
    )


def solar_collectors():
    def model(optical, grazing, emittance, loss, irradiance, incidence, diffuse, inlet, ambient, wind, flow, glycol):
        beam = (1 - diffuse) * iam.ashrae(incidence, grazing)
        absorbed, stream = optical * irradiance * (beam + diffuse * (1 - 1.2 * grazing)), flow * (4180 - 1500 * glycol)

        def gain(plate):
            radiated = 5.67e-8 * emittance * ((plate + 273) ** 4 - (ambient + 263) ** 4)
            return absorbed - radiated - (plate - ambient) / (1 / loss + 1 / (2.8 + 3 * wind))

        resistance = 1 / (2 * stream) + 0.012 * (1 + glycol) * (0.02 / flow) ** 0.3
        return gain(brentq(lambda plate: plate - inlet - resistance * gain(plate), -50, 300))

    return Simulated(
        source="The heat balance of solar collectors, from bare mat to vacuum tube, with pvlib's incidence modifier.",
        model=model,
        processes=settings(
            "optical grazing emittance loss",
            bare=(0.92, 0.04, 0.9, 200),
            painted=(0.84, 0.12, 0.45, 5),
            selective=(0.82, 0.15, 0.08, 4.5),
            vacuum=(0.66, 0.03, 0.05, 0.8),
        ),
        ranges={
            "irradiance": (400, 1050),
            "incidence": (0, 70),
            "diffuse": (0.1, 0.5),
            "inlet": (25, 75),
            "ambient": (5, 32),
            "wind": (0.5, 6),
            "flow": (0.005, 0.03),
            "glycol": (0, 0.5),
        },
        own_ranges={"bare": {"inlet": (15, 35)}, "vacuum": {"inlet": (50, 120)}},
        outputs=["heat_gain"],
        targets=["painted", "vacuum"],
    )


RECIPES = (
    *(airfoil_stall, solar_modules, pump_sizes, gas_cooler, two_phase_lines, heat_exchangers, engine_mounts),
    *(steam_reformer, tubular_reactor, pipe_transition, battery_cells, induction_motors, control_valves),
    *(exhaust_monoxide, fluidised_beds, gas_turbine_cycle, ball_drag, pool_boiling, journal_bearings, fuel_cells),
    *(heat_sinks, quenched_plate, strut_buckling, tyre_grip, distillation_columns, rankine_fluids, dust_cyclones),
    *(ball_flight, fermenters, solar_collectors),
)
