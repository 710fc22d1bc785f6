"""What a migration found, in plain words and in weights on the existing processes."""

import numpy as np

from similitude.arrays import Array, Mask
from similitude.methods.staged.changes import IS_LOCAL, Kind
from similitude.methods.staged.migration import Migration

NOTABLE = 0.02  # in spreads of the output
LESSER = 0.2  # of the largest difference
MARGIN = 0.02  # of an input's range


def weights(fit: Migration) -> dict[str, float]:
    """The processes' shares of the gains, scaled by how much of the model's shape their blend accounts for."""
    amendment = fit.amendment
    x, overall = amendment.base.sample_x, fit.coefficients.mean(axis=0)
    gains, curves, value = amendment.unpack(overall).gains, amendment.curves(x, overall), fit.value(x)
    blend = curves @ gains
    share = 1.0
    if min(blend.std(), value.std()) > 1e-9:
        share = float(np.clip(1 - (value - blend).var() / value.var(), 0, 1))
    lean = np.maximum(gains, 0) @ amendment.base.kinship()
    return dict(zip(amendment.base.names, (share * lean / (lean.sum() or 1)).tolist(), strict=True))


def differences(fit: Migration) -> tuple[str, ...]:
    """The kinds of change that move the prediction most, largest first."""
    amendment = fit.amendment
    x, old, new = amendment.base.sample_x, amendment.old, amendment.new
    effects = fit.features(x, amendment.survey) * fit.moves
    kinds: dict[str, list[Kind]] = {
        "a constant factor" if old.logarithmic else "an offset": [Kind.OFFSET],
        "a stronger or weaker response": [Kind.GAIN],
        "a shape nearer to some relatives than to others": [Kind.LEAN, Kind.SHAPE],
        "a tilt across the inputs": [Kind.TILT],
        "a shift or stretch of the inputs": [Kind.SHIFT],
        "local deviations": [kind for kind in Kind if IS_LOCAL[kind]],
    }
    sizes = {words: _rms(effects[:, np.isin(fit.kinds, group)].sum(axis=1)) for words, group in kinds.items()}
    least = max(NOTABLE, LESSER * max(sizes.values()))
    found = [words for words in sorted(sizes, key=lambda words: -sizes[words]) if sizes[words] > least]
    if new != old:
        found.insert(0, "a mirrored response" if new.spread < 0 else "a very different size or level")
    if (share := strays(fit, x).mean()) > 0.05:
        found.append(f"shifted inputs leave the base model's range at {share:.0%} of the existing points")
    return tuple(found)


def strays(fit: Migration, x: Array) -> Mask:
    """Where C1 X + B1 falls outside the inputs that the base model was trained on."""
    low, high = fit.amendment.base.covered
    moved = fit.amendment.moved(x, fit.fused(x))[:, : len(low)]
    outside: Mask = ((moved < low - MARGIN) | (moved > high + MARGIN)).any(axis=1)
    return outside


def _rms(values: Array) -> float:
    return float(np.sqrt((values**2).mean()))
