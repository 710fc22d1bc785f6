"""What "the least change from the identity" means: the ways in which Eq. 7's coefficients may move, and how far."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from similitude.arrays import Array, Indices
from similitude.methods.staged.amendment import Amendment
from similitude.methods.staged.options import Options

# The usual size of each change, in spreads of the base model or in ranges of an input.
OFFSET = 0.4
GAIN = 0.2
LEAN = 0.6
TILT = 0.3
LEVEL_TILT = 0.3  # between the levels of a category
BLIND_TILT = 1.5  # along an input that the existing processes never varied
SHIFT = 0.04
STRETCH = 0.07
LOCAL = 0.2  # a region's change, as a share of the overall one
# Those sizes are for relatives that scatter by this much, in level and in shape, or more.
UNLIKE_LEVEL = 1.0
UNLIKE_SHAPE = 0.5
LEAST_UNLIKENESS = 0.1


class Kind(IntEnum):
    """The changes of one kind share a ridge, which the runs adjust."""

    OFFSET = 0
    GAIN = 1
    LEAN = 2
    SHAPE = 3
    TILT = 4
    SHIFT = 5
    LOCAL_OFFSET = 6
    LOCAL_GAIN = 7
    LOCAL_SHIFT = 8
    LOCAL_LEAN = 9
    NOISE = 10
    BASE_ERROR = 11


IS_LOCAL = np.array([kind.name.startswith("LOCAL") for kind in Kind])


@dataclass(frozen=True, eq=False)
class Changes:
    steps: Array  # (r, q) each row moves the coefficients by a usual amount
    kinds: Indices  # (r,)

    @classmethod
    def of(cls, blocks: list[tuple[Kind, Array]]) -> "Changes":
        steps = np.vstack([block for _, block in blocks])
        kinds = np.repeat([kind for kind, _ in blocks], [len(block) for _, block in blocks])
        return cls(steps[steps.any(axis=1)], kinds[steps.any(axis=1)])


def allowed(amendment: Amendment, options: Options) -> tuple[Changes, Changes]:
    """The overall changes, and those of one region."""
    base, old = amendment.base, amendment.old
    offset, gains, tilt, stretch, shift = (part.T for part in amendment.unpack(np.eye(len(amendment.identity))))
    curves = amendment.unpack(amendment.survey.slopes).gains
    means, spreads = curves.mean(axis=0), np.maximum(curves.std(axis=0), 1e-9)
    own = slice(len(base.names))
    level, shape = (
        _unlikeness(curves[:, own], UNLIKE_LEVEL),
        _unlikeness(((curves - means) / spreads)[:, own], UNLIKE_SHAPE),
    )

    gain = base.shares[None] @ gains
    ratio = (gain + offset * old.centre / old.spread) * (not old.logarithmic)  # a gain about the output's zero
    movable = np.append(~base.categorical, np.full(len(base.configuration), options.shift_configuration))[:, None]
    moves = shape * np.vstack([SHIFT * shift * movable, STRETCH * stretch * movable])
    standardised = (gains - means[:, None] * offset) / spreads[:, None]
    lean = LEAN * options.lean / np.sqrt(len(gains))
    reshapes = lean * (standardised - base.shares @ standardised)
    tilts = np.where(base.categorical, LEVEL_TILT, shape * TILT / np.sqrt(len(tilt)))
    tilts = np.maximum(tilts, BLIND_TILT * base.blindness) * options.tilt
    overall = [
        (Kind.OFFSET, level * OFFSET * offset),
        (Kind.GAIN, level * GAIN * np.vstack([gain, ratio])),
        (Kind.LEAN, lean * (gains - gain)),
        (Kind.SHAPE, reshapes),
        (Kind.TILT, tilts[:, None] * tilt),
        (Kind.SHIFT, moves),
    ]
    local = [
        (Kind.LOCAL_OFFSET, LOCAL * shape * OFFSET * offset),
        (Kind.LOCAL_GAIN, LOCAL * shape * GAIN * gain),
        (Kind.LOCAL_SHIFT, LOCAL * moves),
        (Kind.LOCAL_LEAN, LOCAL * reshapes),
    ]
    return Changes.of(overall), Changes.of(local)


def _unlikeness(curves: Array, unlike: float) -> float:
    """Relatives that lie close together lead us to expect less change. `curves` is (points, processes)."""
    if curves.shape[1] < 2:
        return 1.0
    return float(np.clip(np.sqrt(curves.var(axis=1, ddof=1).mean()) / unlike, LEAST_UNLIKENESS, 1))
