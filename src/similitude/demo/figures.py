"""Our versions of the paper's Figures 3, 4 and 5, with a third panel for the errors that are too small to see."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from similitude.demo.case import NEW, UNITS, Case, existing_pairs, true_pairs
from similitude.plots.axis import Axis, titled
from similitude.plots.chart import MODEL, OTHERS, RUN, Chart, Curve, Mark, Points, Style
from similitude.plots.drawing import draw

TRUTH = Style("#15191e", 7, opacity=0.16)
STAGES = (*OTHERS[:3], MODEL)
SMALLEST_ERROR = 1e-4  # per cent: an error that changes sign would take the axis down without end


def figure(case: Case, output: str, pairs: int) -> Figure:
    truth, runs = true_pairs(), case.runs
    stages = case.stages(truth, output)
    errors = (100 * (stages.div(truth[output], axis=0) - 1).abs()).clip(lower=SMALLEST_ERROR)
    phi, quantity = truth["phi"].to_numpy(), titled(output.replace("_", " "), UNITS.get(output, ""))
    existing = existing_pairs().pivot(index="phi", columns="combustor", values=output)
    new: list[Mark] = [
        Curve("mechanism model", TRUTH, phi, truth[output].to_numpy()),
        *_curves(phi, stages, STAGES),
        Points("run", RUN, runs["phi"].to_numpy(), runs[output].to_numpy()),
    ]
    across, up = Axis.around("equivalence ratio", phi), Axis.around(quantity, existing.to_numpy())
    error = Axis("error [%]", SMALLEST_ERROR, 3 * float(errors.to_numpy().max()), log=True)
    unlabelled = _curves(phi, errors.set_axis([""] * len(STAGES), axis=1), STAGES)
    return draw(
        [
            Chart("(a) Existing combustors", across, up, _curves(phi, existing, OTHERS)),
            Chart(f"(b) New, AR {NEW['area_ratio']}; {pairs} base pairs each", across, up, tuple(new)),
            Chart("(c) Error against the mechanism model", across, error, unlabelled),
        ]
    )


def _curves(x: np.ndarray, table: pd.DataFrame, styles: Sequence[Style]) -> tuple[Curve, ...]:
    columns = zip(table.items(), styles, strict=False)
    return tuple(Curve(str(name), style, x, values.to_numpy()) for (name, values), style in columns)
