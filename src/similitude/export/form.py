"""The portable form of a model: three curves for each output, fitted to the model's own predictions."""

from dataclasses import dataclass

import numpy as np

from similitude.arrays import Array, Mask
from similitude.export.curve import Link
from similitude.export.deviation import Deviation, try_out
from similitude.export.domain import Domain, widths
from similitude.export.search import MOST_CENTRES, Fitted, Samples, Search, fit_curve, guess_curls
from similitude.parallel import Progress, run_all

AIM = 0.5  # of the allowed deviation, at the points fitted: fresh ones are worse
ENOUGH = 0.7  # of the allowed deviation, so that other points than ours are within it too
DENSITY = 40  # samples for each centre, short of which detail may lie unseen between them
PLENTY, PLENTY_IF_ROUGH = 20_000, 60_000  # samples that are enough for any number of centres
LARGEST = 1e308  # stands for no limit, since each language spells infinity in its own way
SAMPLES = (1, 2, 2, 2, 4, 4)  # thousands, for each of up to four inputs, in successive attempts


@dataclass(frozen=True, eq=False)
class Band:
    """One output. Its bounds are positive gaps from its value, so that they cannot cross.

    A gap has a sharp valley at each run, but its square is a variance, and smooth: hence the link "sqrt".
    """

    value: Fitted
    below: Fitted
    above: Fitted
    zero: float  # the absolute zero, from which the curves count
    ratios: bool  # whether the gaps are between logarithms
    sign: int  # -1 if the curves are of the output's mirror image, in which `below` leads to the upper bound
    limits: tuple[float, float]  # that the value and the bounds never pass

    @property
    def curves(self) -> tuple[Fitted, Fitted, Fitted]:
        """The value, and the gaps to the output's lower and upper bound."""
        return (self.value, self.below, self.above) if self.sign > 0 else (self.value, self.above, self.below)

    def __call__(self, t: Array) -> Array:
        value, below, above = (curve(t) for curve in self.curves)
        gaps = self.sign * np.array([0 * value, -below, above])
        band = value * np.exp(gaps) if self.ratios else value + gaps
        return np.clip(self.zero + self.sign * band, *self.limits)


@dataclass(frozen=True, eq=False)
class Form:
    domain: Domain
    bands: tuple[Band, ...]

    def __call__(self, points: Array) -> Array:
        """(outputs, 3, n) at points inside the domain."""
        t = _encode(self.domain, points)
        return np.array([band(t) for band in self.bands])


def features(domain: Domain) -> list[tuple[int, int]]:
    """Each feature's input and level. Level 0 is the fraction of a range; any other is 1 at that level, or else 0."""
    return [(k, level + bool(v.levels)) for k, v in enumerate(domain.inputs) for level in range(v.width)]


def reduce(
    domain: Domain, allowed: float, workers: int | None, progress: Progress | None
) -> tuple[Form, list[Deviation]]:
    """Outputs that deviate too much are refined on more points. No fit sees the points that it is judged on."""
    random = np.random.default_rng(0)
    outputs = domain.model.schema.outputs
    curls = domain.curls[[k for k, _ in features(domain)]]
    fitted: dict[int, Band] = {}
    pending = list(range(len(outputs)))
    points = np.concatenate([domain.draw(64, random), domain.runs])
    bands = domain.bands(points)
    for thousands in SAMPLES:
        more = domain.draw(1000 * thousands * min(len(domain.inputs), 4), random)
        if fitted:  # centres crowd where there is fine detail, which is where to look for more of it
            centres = np.concatenate([curve.search.rows for k in pending for curve in fitted[k].curves])
            more[::3] = domain.near(points[centres], more[::3], random)
        points, bands = np.concatenate([points, more]), np.dstack([bands, domain.bands(more)])
        t = _encode(domain, points)
        jobs = [
            (t, bands[k], curls, 0.0 - outputs[k].offset, domain.limits[k], AIM * allowed, fitted.get(k))
            for k in pending
        ]
        fitted |= zip(pending, run_all(_fit_band, jobs, workers, progress), strict=True)
        form = Form(domain, tuple(fitted.values()))
        trial = try_out(domain, form, random)
        pending = [k for k in pending if _unfinished(fitted[k], trial.deviations[k].largest / allowed, len(points))]
        if not pending:
            break
        points, bands = np.concatenate([points, trial.points]), np.dstack([bands, trial.bands])
    return form, trial.deviations


def _unfinished(band: Band, share: float, samples: int) -> bool:
    centres = max(len(curve.search.rows) for curve in band.curves)
    rough = (
        1 in band.value.search.shape.degrees
    )  # the kernel of the lowest order won, as it does where there are spikes
    sparse = samples < min(DENSITY * centres, PLENTY_IF_ROUGH if rough else PLENTY)
    return centres < MOST_CENTRES and (share > ENOUGH or sparse)


def _encode(domain: Domain, points: Array) -> Array:
    fractions = (points - domain.low) / [variable.span for variable in domain.inputs]
    return np.column_stack(
        [points[:, k] == level if level else fractions[:, k] for k, level in features(domain)]
    ).astype(float)


def _fit_band(
    t: Array, band: Array, curls: Array, zero: float, limits: Array, aim: float, earlier: Band | None
) -> Band:
    allowed = aim * widths(band)
    sign = -1 if band[0].max() < zero else 1  # a negative output may span decades too, and needs a logarithm
    value, lower, upper = band = band - zero if sign > 0 else zero - band[[0, 2, 1]]
    ratios = bool(lower.min() > 0 and _skew(np.log(band)) < _skew(band) / 2)
    links: tuple[Link, ...] = ("plain", "exp") if value.min() > 0 else ("plain",)
    alike = earlier and (earlier.ratios, earlier.sign) == (ratios, sign)
    if earlier and alike and all(rival.link in links for rival in earlier.value.search.rivals):
        searches = [earlier.value.search, earlier.below.search, earlier.above.search]
    else:
        guess = guess_curls(t, np.log(value) if "exp" in links else value, curls)
        searches = [Search.start(guess, links), *2 * [Search.start(guess, ("exp", "sqrt"))]]
    lever = upper / value if ratios else 1  # how far a bound moves with the value
    curve = fit_curve(Samples(t, value, allowed / lever / 2), searches[0])
    left = np.maximum(allowed - lever * np.abs(curve(t) - value), allowed / 2)

    def gap_to(bound: Array) -> Samples:
        gap, slack = (np.log(bound / value), np.log1p(left / bound)) if ratios else (bound - value, left)
        return Samples(t, np.maximum(np.abs(gap), slack / 4), slack)

    below, above = gap_to(lower), gap_to(upper)
    if (positive := bool(lower.min() >= 0)) and not ratios:
        below = _unclipped(below, above, resting=lower < left)
    over = fit_curve(above, searches[2])
    symmetric = (np.abs(above.y - below.y) < 0.1 * below.allowed).all()
    under = over if symmetric else fit_curve(below, searches[1])
    low, high = limits.clip(-LARGEST, LARGEST).tolist()
    if positive:
        low, high = (max(low, zero), high) if sign > 0 else (low, min(high, zero))
    return Band(curve, under, over, zero, ratios, sign, (low, high))


def _unclipped(below: Samples, above: Samples, resting: Mask) -> Samples:
    """Where the lower bound rests on zero any wider gap will do. If the two gaps agree elsewhere, follow the upper."""
    excess = above.y - below.y
    if resting.all() or np.median((np.abs(excess) / below.allowed)[~resting]) > 1:
        return below
    spare = np.maximum(excess, 0) * resting
    return Samples(below.t, below.y + spare, below.allowed + spare)


def _skew(band: Array) -> float:
    value, lower, upper = band
    return float(np.mean(np.abs(lower + upper - 2 * value) / widths(band)))
