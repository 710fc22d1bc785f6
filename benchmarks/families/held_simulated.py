"""Simulated and analytic families kept aside for judging a finished method. Reading this file spoils them."""

import cantera
import ht
import mf2
import numpy as np
from recipe import Decades, Simulated, analytic, mf2_pair, settings
from scipy.optimize import brentq
from smt.problems import TorsionVibration, WeldedBeam


def exhaust_catalysts():
    def model(light_off, activation, transfer, poisoning, temperature, space_velocity, monoxide):
        left = 1.0
        for _ in range(40):
            wall = temperature + 80 * monoxide * (1 - left)
            kinetic = 50 * np.exp(activation * (1 / light_off - 1 / wall)) / (1 + poisoning * monoxide * left) ** 2
            left *= np.exp(-1 / (1 / kinetic + 1 / (transfer * (wall / 600) ** 0.75)) / space_velocity / 40)
        return 1 - left

    return Simulated(
        source="Carbon monoxide along an adiabatic monolith, with self-inhibited kinetics and film mass transfer.",
        model=model,
        processes=settings(
            "light_off activation transfer poisoning",
            fresh=(480, 9500, 380, 0.9),
            aged=(530, 8500, 300, 0.7),
            fouled=(565, 6500, 150, 0.5),
            palladium=(505, 11000, 450, 0.2),
        ),
        ranges={"temperature": (420, 680), "space_velocity": (30, 120), "monoxide": (0.2, 1.2)},
        outputs=["conversion"],
        targets=["aged", "fouled"],
        noise=0.02,
    )


def wind_rotors():
    def model(radius, design_ratio, stall, drag_floor, wind, tip_speed, pitch):
        station = np.linspace(0.225, 0.975, 16)
        best = 2 / 3 * np.arctan(1 / (design_ratio * station))
        solidity, twist = 4 * (1 - np.cos(best)), best - 0.11 + np.radians(pitch)
        induction = np.full(16, 0.2)
        for _ in range(40):
            inflow = np.arctan2(wind * (1 - induction), tip_speed * station)
            attack = inflow - twist
            attached = 1 / (1 + (attack / stall) ** 8)
            lift = attached * (0.35 + 6 * attack) + (1 - attached) * 1.1 * np.sin(2 * attack)
            drag = drag_floor + 0.3 * attached * attack**2 + (1 - attached) * 1.6 * np.sin(attack) ** 2
            load = solidity * ((1 - induction) ** 2 + (tip_speed * station / wind) ** 2)
            thrust = load * (lift * np.cos(inflow) + drag * np.sin(inflow))
            induction += 0.3 * (np.clip(np.polyval([0.0883, 0.0586, 0.246, 0], thrust), -0.2, 0.7) - induction)
        force = 0.6 * wind**2 * 2 * np.pi * radius**2 * station * 0.05 / 1e3
        driving = load * (lift * np.sin(inflow) - drag * np.cos(inflow))
        return np.sum(force * driving * tip_speed * station), np.sum(force * thrust)

    return Simulated(
        source="Blade-element momentum theory with stall and without wake rotation. Radii differ twentyfold.",
        model=model,
        processes=settings(
            "radius design_ratio stall drag_floor",
            m_2=(2, 5, 0.19, 0.025),
            m_7=(7, 6, 0.22, 0.015),
            m_20=(20, 7, 0.25, 0.01),
            m_40=(40, 8.5, 0.28, 0.007),
        ),
        ranges={"wind": (6, 20), "tip_speed": (45, 70), "pitch": (-2, 5)},
        outputs=["power", "thrust"],
        configuration=["radius"],
        targets=["m_7", "m_40"],
    )


def transistors():
    def model(length, threshold, slope, gate, drain, temperature):
        thermal = 8.617e-5 * temperature
        pinch = (gate - threshold + 1e-3 * (temperature - 300) + 0.008 / length * drain) / slope
        forward, reverse = np.logaddexp(0, (pinch - np.array([0, drain])) / (2 * thermal))
        mobility = 3e-4 * (temperature / 300) ** -1.5 / (1 + 0.12 / length * thermal * (forward - reverse) * 2)
        return 2e7 * slope * mobility / length * thermal**2 * (forward**2 - reverse**2)

    return Simulated(
        source="The EKV transistor with barrier lowering and velocity saturation. Channel lengths differ twentyfold.",
        model=model,
        processes=settings(
            "length threshold slope",
            nm_90=(0.09, 0.38, 1.5),
            nm_180=(0.18, 0.45, 1.35),
            nm_500=(0.5, 0.62, 1.3),
            nm_2000=(2, 0.75, 1.25),
        ),
        ranges={"gate": (0.35, 1.8), "drain": (0.05, 1.8), "temperature": (250, 400)},
        own_ranges={
            "nm_90": {"gate": (0.2, 1.2), "drain": (0.05, 1.2)},
            "nm_2000": {"gate": (0.6, 3.3), "drain": (0.1, 3.3)},
        },
        outputs=["current"],
        configuration=["length"],
        targets=["nm_90", "nm_500"],
    )


def rocket_fuels():
    gas = cantera.Solution("gri30_highT.yaml")

    def model(fuel, mixture_ratio, pressure, expansion):
        gas.TPY = 300, pressure * 1e5, {fuel: 1, "O2": mixture_ratio}
        gas.equilibrate("HP")
        chamber, enthalpy = gas.T, gas.h
        gas.SP = gas.s, gas.P / expansion
        gas.equilibrate("SP")
        return np.sqrt(2 * (enthalpy - gas.h)) / 9.81, chamber

    return Simulated(
        source="Cantera: fuels burnt in oxygen and expanded in shifting equilibrium. The best mixture ratio moves.",
        model=model,
        processes=settings(
            "fuel", methane=["CH4"], ethylene=["C2H4"], propane=["C3H8"], methanol=["CH3OH"], ammonia=["NH3"]
        ),
        ranges={"mixture_ratio": (1.8, 4.8), "pressure": (10, 120), "expansion": Decades(30, 300)},
        own_ranges={"methane": {"mixture_ratio": (2.2, 5.5)}}
        | {name: {"mixture_ratio": (0.8, 2.6)} for name in ("methanol", "ammonia")},
        outputs=["specific_impulse", "chamber_temperature"],
        targets=["methane", "methanol"],
    )


def road_bumps():
    def model(step, speed, height, length, mass, spring, damper):
        """A quarter car over a cosine bump, by implicit Euler steps."""
        body, wheel = np.array([-spring, spring, -damper, damper]), np.array([0, -2e5, 0, 0])
        slopes = np.array([[0, 0, 1, 0], [0, 0, 0, 1], body / mass, (wheel - body) / 40])
        advance, state, history = np.linalg.inv(np.eye(4) - step * slopes), np.zeros(4), []
        for time in np.arange(step, 1.5, step):
            road = height * np.sin(np.pi * min(speed * time / length, 1)) ** 2
            state = advance @ (state + np.array([0, 0, 0, step * 2e5 / 40 * road]))
            history.append((slopes[2] @ state, 1e3 * (state[0] - state[1])))
        return np.abs(history).max(axis=0)

    return Simulated(
        source="A quarter car crossing a bump, integrated in steps of 50 ms and of 1 ms.",
        model=model,
        processes=settings("step", coarse=[0.05], fine=[0.001]),
        ranges={
            "speed": (3, 12),
            "height": (0.04, 0.08),
            "length": (1.5, 4),
            "mass": (250, 450),
            "spring": (1.5e4, 3.5e4),
            "damper": (900, 2800),
        },
        outputs=["peak_acceleration", "suspension_travel"],
        targets=["fine"],
    )


def desalination_membranes():
    def model(permeance, leakage, area, pressure, salinity, temperature, feed):
        warmth, film = np.exp(0.028 * (temperature - 25)), 110 * (feed / 8) ** 0.6

        def state(flux):
            wall = salinity * np.exp(flux / film) / (1 - flux * area / (2e3 * feed))
            passed = wall * leakage * warmth**1.5 / (flux + leakage * warmth**1.5)
            return permeance * warmth * (pressure - 0.78 * (wall - passed)) - flux, passed

        flux = brentq(lambda flux: state(flux)[0], 0, 1e3 * feed / area)
        return flux * area / 1e3, 1e3 * state(flux)[1]

    return Simulated(
        source="Solution-diffusion through reverse-osmosis elements, with concentration polarisation.",
        model=model,
        processes=settings(
            "permeance leakage area",
            tight=(1, 0.05, 35),
            open=(1.9, 0.12, 41),
            brackish=(3.2, 0.25, 37),
            worn=(1.4, 0.4, 30),
        ),
        ranges={"pressure": (35, 70), "salinity": (20, 42), "temperature": (10, 35), "feed": (5, 14)},
        own_ranges={"brackish": {"pressure": (15, 40), "salinity": (4, 22)}},
        outputs=["permeate_flow", "permeate_salinity"],
        targets=["open", "brackish"],
        noise=0.015,
    )


def river_stages():
    def model(width, bank, plain, roughness, discharge, slope):
        def carried(depth):
            above = max(depth - bank, 0)
            channel = (width * depth) ** (5 / 3) / (width + 2 * min(depth, bank)) ** (2 / 3) / roughness
            return (channel + plain * above ** (5 / 3) / 0.05) * np.sqrt(slope)

        return brentq(lambda depth: carried(depth) - discharge, 0, 50)

    return Simulated(
        source="Manning's equation for channels that spill onto a flood plain. Widths differ twentyfold.",
        model=model,
        processes=settings(
            "width bank plain roughness",
            brook=(3, 0.7, 40, 0.045),
            stream=(9, 1.5, 250, 0.035),
            canal=(20, 3.2, 30, 0.02),
            river=(60, 3.5, 1500, 0.03),
        ),
        ranges={"discharge": Decades(15, 300), "slope": (5e-4, 2e-3)},
        own_ranges={
            "brook": {"discharge": Decades(0.2, 12)},
            "stream": {"discharge": Decades(2, 120)},
            "river": {"discharge": Decades(60, 3000)},
        },
        outputs=["depth"],
        configuration=["width"],
        targets=["stream", "river"],
        noise=0.02,
    )


def peltier_coolers():
    def model(seebeck, resistance, conductance, sink, current, load, ambient):
        pumped, joule = seebeck * current, resistance * current**2
        balance = [[pumped + conductance, -conductance], [-conductance, conductance - pumped + 1 / sink]]
        cold, hot = np.linalg.solve(balance, [load + joule / 2, ambient / sink + joule / 2])
        return cold, joule + pumped * (hot - cold)

    return Simulated(
        source="Two thermoelectric modules on their heat sinks: the current that cools most moves.",
        model=model,
        processes=settings(
            "seebeck resistance conductance sink", first=(0.052, 2.1, 0.5, 0.35), second=(0.05, 1.2, 0.85, 0.15)
        ),
        ranges={"current": (0.5, 7), "load": (0, 20), "ambient": (288, 313)},
        own_ranges={"second": {"current": (2, 13), "load": (5, 35)}},
        outputs=["cold_temperature", "power"],
        targets=["second"],
    )


def lagged_pipes():
    def model(diameter, conductivity, growth, temperature, thickness, wind, ambient, emittance, moisture):
        outside = diameter + 2 * thickness

        def conducted(skin):
            mean = conductivity * (1 + 8 * moisture) * np.exp(growth * ((temperature + skin) / 2 - 293))
            return 2 * np.pi * mean * (temperature - skin) / np.log(outside / diameter)

        def shed(skin):
            forced = ht.Nu_cylinder_Churchill_Bernstein(wind * outside / 1.5e-5, 0.71)
            free = ht.Nu_horizontal_cylinder_Churchill_Chu(0.71, 1.4e8 * (skin - ambient) * outside**3)
            convected = 0.026 * (forced**4 + free**4) ** 0.25 * (skin - ambient)
            return np.pi * (convected + outside * 5.67e-8 * emittance * (skin**4 - ambient**4))

        skin = brentq(lambda skin: conducted(skin) - shed(skin), ambient, temperature)
        return conducted(skin), skin

    return Simulated(
        source="Heat lost through pipe insulation, with ht's free and forced convection. Diameters differ twentyfold.",
        model=model,
        processes=settings(
            "diameter conductivity growth",
            aerogel=(0.025, 0.02, 0.0015),
            glass_wool=(0.06, 0.033, 0.0042),
            rock_wool=(0.17, 0.037, 0.003),
            silicate=(0.5, 0.055, 0.0013),
        ),
        ranges={
            "temperature": (370, 700),
            "thickness": (0.02, 0.1),
            "wind": (0, 6),
            "ambient": (265, 305),
            "emittance": (0.1, 0.9),
            "moisture": (0, 0.05),
        },
        outputs=["heat_loss", "skin_temperature"],
        targets=["glass_wool", "silicate"],
    )


def trid():
    return mf2_pair(mf2.adjustable.trid(0.5))


def welded_beam():
    def coarse(x):
        depth, weld, length = x.T
        return 6000 / (np.sqrt(2) * weld * length) * np.hypot(1, 28 / depth)

    problem = WeldedBeam()
    source = "SMT's welded beam, and a coarse model that carries the moment as a couple between the two welds."
    return analytic(source, *problem.xlimits.T, fine=problem, coarse=coarse)


def shaft_torsion():
    problem = TorsionVibration()
    middle, free = problem.xlimits.mean(axis=1), [0, 1, 5, 7, 12]

    def frequency(x, coupling):
        point = middle.copy()
        point[free] = x[0]
        point[8] *= coupling
        return problem(point[None])

    return analytic(
        "SMT's torsional vibration in five of its lengths, and a coarse model whose middle shaft is nearly rigid.",
        0.6 * middle[free],
        1.4 * middle[free],
        fine=lambda x: frequency(x, 1),
        coarse=lambda x: frequency(x, 100),
    )


RECIPES = (
    *(exhaust_catalysts, wind_rotors, transistors, rocket_fuels, road_bumps, desalination_membranes, river_stages),
    *(peltier_coolers, lagged_pipes, trid, welded_beam, shaft_torsion),
)
