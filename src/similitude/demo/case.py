"""The paper's §4: three existing combustors, and a new one modelled from 21 of its 200 pairs."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from similitude.combustor import duct
from similitude.family import Family
from similitude.model import Model

EXISTING_RATIOS = (1.5, 2.4, 3.0)
NEW = {"area_ratio": 2.0}
PHI = (0.1, 0.8)  # the narrowest duct chokes at 0.93
PAIRS = 200
BATCHES = (1, 10, 10)  # the follow-up runs come in two, so that Eq. 11 has edge points for the second
OUTPUTS = ["exit_total_pressure", "recovery"]
UNITS = {"exit_total_pressure": "kPa"}


@cache
def _sweep(area_ratio: float) -> pd.DataFrame:
    points = pd.DataFrame({"area_ratio": area_ratio, "phi": np.linspace(*PHI, PAIRS).round(4)})
    results = duct(points)
    return points.assign(exit_total_pressure=results["exit_total_pressure"] / 1000, recovery=results["recovery"])


def true_pairs() -> pd.DataFrame:
    """The mechanism model's pairs for the new combustor."""
    return _sweep(NEW["area_ratio"]).drop(columns="area_ratio")


def existing_pairs() -> pd.DataFrame:
    """And for the existing ones."""
    table = pd.concat(map(_sweep, EXISTING_RATIOS), ignore_index=True)
    table.insert(0, "combustor", [f"AR {ratio}" for ratio in table["area_ratio"]])
    return table


def fit_family(existing: pd.DataFrame, pairs: int, outputs: list[str] = OUTPUTS, **options: object) -> Family:
    return Family.fit(
        existing,
        inputs=["phi"],
        outputs=outputs,
        process="combustor",
        configuration=list(NEW),
        units=UNITS,
        method="staged",
        options={"pairs": pairs, **options},
    )


@dataclass(frozen=True, eq=False)
class Case:
    """The new combustor's campaign."""

    batches: list[pd.DataFrame]  # the runs, as the method planned them
    models: list[Model]  # before any run, and after each batch

    @classmethod
    def run(cls, family: Family, measured: pd.DataFrame, sizes: tuple[int, ...] = BATCHES) -> "Case":
        """`measured` holds what each of the possible runs would give."""
        batches: list[pd.DataFrame] = []
        models = [family.migrate(None, NEW)]
        for size in sizes:
            left = measured.drop(index=list(models[-1].labels))
            batches.append(models[-1].suggest(size, candidates=left))
            models.append(family.migrate(pd.concat(batches), NEW))
        return cls(batches, models)

    @property
    def runs(self) -> pd.DataFrame:
        return pd.concat(self.batches)

    @property
    def validation(self) -> pd.DataFrame:
        """The true pairs that were not run."""
        return true_pairs().drop(index=self.runs.index)

    def stages(self, points: pd.DataFrame, output: str) -> pd.DataFrame:
        """The paper's three models, and between the last two an overall migration that has all the runs."""
        first, last = (self.models[k].stages(points, output) for k in (1, -1))
        few, many = len(self.batches[0]), len(self.runs)
        curves = {
            "base": first["base"],
            f"amendment, {few} run{'s' * (few > 1)}": first["amendment"],
            f"amendment, {many} runs": last["amendment"],
            f"re-amendment, {many} runs": last["re-amendment"],
        }
        return pd.DataFrame(curves)

    def errors(self, output: str) -> "pd.Series[float]":
        """Each stage's RMS relative error on the validation pairs, in per cent."""
        unseen = self.validation
        return relative_errors(self.stages(unseen, output), unseen[output])


def relative_errors(predicted: pd.DataFrame, truth: "pd.Series[float]") -> "pd.Series[float]":
    return 100 * ((predicted.div(truth, axis=0) - 1) ** 2).mean() ** 0.5
