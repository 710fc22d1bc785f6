"""What a study's runs say of each output of its model, worked out with an output to a job."""

from dataclasses import dataclass

import pandas as pd

from similitude.campaign import studies
from similitude.campaign.stopping import Advice, Standing, advise
from similitude.campaign.verification import Verification
from similitude.model import Model
from similitude.narrowing import only
from similitude.parallel import Progress, run_all
from similitude.study import Study
from similitude.tolerance import Tolerance


@dataclass(frozen=True, eq=False)
class Appraisal:
    models: dict[str, Model]  # of each output alone; each has left its runs out, and keeps what it found
    advice: Advice | None  # None if no output has a tolerance
    caveats: list[str]  # what the advice leaves out
    verification: Verification | None  # None also without runs that the model has not seen

    @classmethod
    def of(
        cls, study: Study, model: Model, workers: int | None = None, progress: Progress | None = None
    ) -> "Appraisal":
        tolerances = study.tolerances
        region = studies.region(study, model) if tolerances else None
        jobs = [(only(model, name), tolerances.get(name), region and region.points) for name in model.outputs]
        models, standings = zip(*run_all(_appraise, jobs, workers, progress), strict=True)
        return cls(
            dict(zip(model.outputs, models, strict=True)),
            Advice({each.output: each for each in standings if each}) if tolerances else None,
            region.caveats("The estimate") if region else [],
            studies.verification(study, model, region) if region else None,
        )


def _appraise(model: Model, tolerance: Tolerance | None, region: pd.DataFrame | None) -> tuple[Model, Standing | None]:
    model.leave_one_out(name := model.outputs[0])
    return model, advise(model, tolerance, region).outputs[name] if tolerance else None
