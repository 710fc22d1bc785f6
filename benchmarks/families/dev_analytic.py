"""Analytic families for developing methods: test functions, each with a coarse model."""

import mf2
import numpy as np
from recipe import analytic, mf2_pair
from smt.problems import CantileverBeam, RobotArm, Rosenbrock, WingWeight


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


def bohachevsky():
    return mf2_pair(mf2.bohachevsky)


def booth():
    return mf2_pair(mf2.booth)


def himmelblau():
    return mf2_pair(mf2.himmelblau)


def hartmann3():
    return mf2_pair(mf2.adjustable.hartmann3(0.5))


def piston_cycle():
    def period(x, loaded):
        mass, area, volume, spring, pressure, ambient, gas = x.T
        force, energy = pressure * area + 19.62 * mass - spring * volume / area, pressure * volume * ambient / gas
        swept = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * energy) - force) if loaded else volume
        return 2 * np.pi * np.sqrt(mass / (spring + area**2 * energy / swept**2))

    return analytic(
        "The cycle time of a piston, with a coarse model in which the gas keeps its initial volume.",
        [30, 0.005, 0.002, 1000, 9e4, 290, 340],
        [60, 0.02, 0.01, 5000, 1.1e5, 296, 360],
        fine=lambda x: period(x, loaded=True),
        coarse=lambda x: period(x, loaded=False),
    )


def robot_arm():
    arm = RobotArm(ndim=6)

    def reach(x):
        """The first joint's angle does not change the reach, so it is not an input."""
        return arm(np.insert(x, 1, 0, axis=1))

    return analytic(
        "SMT's robot arm with three segments, and a coarse model whose last joint is locked straight.",
        [0.3, 0.3, 0, 0.1, 0],
        [1, 1, np.pi, 0.6, np.pi],
        fine=reach,
        coarse=lambda x: reach(x * [1, 1, 1, 1, 0]),
    )


def cantilever_beam():
    beam = CantileverBeam(ndim=9)

    def coarse(x):
        width, height, length = x.reshape(3, 3).T
        return CantileverBeam(ndim=3)(np.array([[width.mean(), height.mean(), length.sum()]]))

    source = "SMT's cantilever of three elements, and a coarse model of one element with the mean section."
    return analytic(source, *beam.xlimits.T, fine=beam, coarse=coarse)


def rosenbrock():
    def coarse(x):
        return np.sum(50 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (2 + x[:, :-1]) ** 2, axis=1) - 0.5 * x.sum(axis=1)

    problem = Rosenbrock(ndim=3)
    source = "SMT's Rosenbrock function, and a coarse model with a shallower valley and a misplaced minimum."
    return analytic(source, *problem.xlimits.T, fine=problem, coarse=coarse)


RECIPES = (
    *(wing_weight, nonlinear_sine, hartmann6, six_hump_camelback, paciorek, park91b, output_stage, bohachevsky),
    *(booth, himmelblau, hartmann3, piston_cycle, robot_arm, cantilever_beam, rosenbrock),
)
