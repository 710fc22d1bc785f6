"""The kinds of difference between a new process and its base, and how large each is expected to be.

Each term is a covariance with an unknown variance, in units of the base's spread. The sizes were fitted to the
benchmark families, together with the table of traits.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from similitude.arrays import Array

OFF = -25.0  # the log sd of a term that is not used

BROAD, LINEAR, ROUGH, NOISE, APART = range(5)  # tiers: terms of one tend to be large or small together


class Term(NamedTuple):
    per: str  # one, or one for each input or relative
    tier: int
    column: str  # of the table of traits, which moves its size
    size: float  # prior median of its log sd
    sd: float  # how far its log sd strays from its tier's
    alone: float  # as `size`, when the new runs stand alone
    meaning: str


TERMS = {
    # Features: covariances of rank one.
    "gain": Term("one", BROAD, "gain", -4.3, 1.3, OFF, "a different gain"),
    "proportion": Term("one", BROAD, "gain", -2.2, 1.1, OFF, "a different gain"),
    "offset": Term("one", APART, "offset", -1.3, 1.5, 0.0, "an offset"),
    "shift": Term("input", LINEAR, "moves", -3.6, 1.8, OFF, "a shift along an input"),
    "stretch": Term("input", LINEAR, "moves", -3.3, 1.7, OFF, "a stretch along an input"),
    "tilted_gain": Term("input", LINEAR, "trends", -4.9, 0.9, OFF, "a gain that varies with the inputs"),
    "trend": Term("input", LINEAR, "trends", -2.5, 1.6, -1.0, "a trend in the inputs"),
    "bent_trend": Term("input", LINEAR, "trends", -2.6, 1.9, OFF, "a trend in the inputs"),
    "bow": Term("input", LINEAR, "trends", -4.2, 1.2, -3.1, "a change of curvature"),
    "family": Term("relative", BROAD, "family", 0.6, 1.2, OFF, "a shape like the differences among the relatives"),
    "shape": Term("relative", BROAD, "family", -2.8, 1.0, OFF, "a shape like the differences among the relatives"),
    # Kernels.
    "local_gain": Term("one", ROUGH, "local", -3.3, 1.3, OFF, "a gain that varies with the inputs"),
    "output_map": Term("one", ROUGH, "local", -3.3, 2.3, OFF, "a nonlinear map of the output"),
    "deviation": Term("one", ROUGH, "deviation", 0.8, 1.5, OFF, "local differences"),
    "detail": Term("one", ROUGH, "local", -1.4, 1.7, OFF, "local differences"),
    "smooth": Term("one", ROUGH, "local", -2.7, 1.4, 1.2, "local differences"),
    "rough": Term("one", ROUGH, "local", -3.5, 1.4, -0.2, "local differences"),
    "pairs": Term("one", ROUGH, "local", -3.5, 1.8, -2.3, "a change of curvature"),
    "base_error": Term("one", APART, "base", 0.9, 0.5, OFF, ""),
    # White: the first is the base's own error, and the others are the measurement's.
    "blur": Term("one", APART, "base", -0.1, 0.8, OFF, ""),
    "noise": Term("one", NOISE, "noise", 0.2, 0.2, -3.4, ""),
    "uneven_noise": Term("one", NOISE, "noise", -0.2, 0.8, OFF, ""),
    "new_noise": Term("one", APART, "new_noise", -6.7, 3.7, -4.1, ""),
}
KERNELS, WHITES = 8, 4
MEMBER_SD = 0.98  # of one input's or relative's log sd about its term's
TIER_SD = (0.15, 0.73, 1.39, 0.5, 0.0)
OVERALL_SD = 1.36  # of the first three tiers together
FARTHEST = 6.0  # the largest sd of a relative's term: small differences among relatives do not magnify into large ones


class Layout:
    """The order of the T variances, and the tree of their prior: members, terms, tiers, and all differences."""

    def __init__(self, inputs: int, relatives: int) -> None:
        terms = list(TERMS.values())
        counts = [{"one": 1, "input": inputs, "relative": relatives}[term.per] for term in terms]
        ends = np.cumsum(counts)
        self.of = {name: slice(end - count, end) for name, count, end in zip(TERMS, counts, ends, strict=True)}
        self.term = np.repeat(np.arange(len(terms)), counts)
        self.tier = np.array([term.tier for term in terms])[self.term]
        self.size, self.alone = np.array([(term.size, term.alone) for term in terms])[self.term].T
        self.ceiling = np.where([term.per == "relative" for term in terms], 2 * np.log(FARTHEST), np.inf)[self.term]
        self.features = len(self.term) - KERNELS - WHITES
        tiers = np.eye(5)[[term.tier for term in terms]]
        self.parents: list[Array] = [np.eye(len(terms))[self.term], tiers, np.array([[1.0], [1], [1], [0], [0]])]
        members = np.repeat([MEMBER_SD * (count > 1) for count in counts], counts)
        levels: list[ArrayLike] = [members, [term.sd for term in terms], TIER_SD, [OVERALL_SD]]
        self.variances: list[Array] = [(2 * np.array(sds)) ** 2 for sds in levels]  # of log variances


@cache
def layout(inputs: int, relatives: int) -> Layout:
    return Layout(inputs, relatives)
