"""Choose the best operating point of a new combustor with OpenMDAO, from three older ones and eight runs.

Needs `pip install "similitude[openmdao]"`. The duct model stands in for the rigs.
"""

import openmdao.api as om
import pandas as pd

from similitude import Family
from similitude.adapters.openmdao import ModelComponent
from similitude.combustor import duct


def run_rig(area_ratio, phis, machs):
    points = pd.DataFrame([{"area_ratio": area_ratio, "phi": phi, "mach": mach} for phi in phis for mach in machs])
    return points.join(duct(points))


existing = pd.concat(run_rig(ratio, [0.1, 0.2, 0.3, 0.4, 0.5], [2.8, 3.1, 3.4, 3.7]) for ratio in (1.8, 2.4, 3.0))
family = Family.fit(
    existing,
    inputs=["phi", "mach"],
    outputs=["recovery", "exit_mach"],
    process="area_ratio",
    configuration=["area_ratio"],
)
model = family.migrate(run_rig(2.0, [0.1, 0.25, 0.35, 0.5], [2.9, 3.6]))

# Burn as much fuel as possible, while keeping 30 % of the total pressure and an exit above Mach 2.2.
problem = om.Problem(reports=False)
problem.model.add_subsystem("combustor", ModelComponent(model=model), promotes=["*"])
problem.model.add_design_var("phi", lower=0.1, upper=0.5)
problem.model.add_design_var("mach", lower=2.8, upper=3.7)
problem.model.add_objective("phi", scaler=-1)
problem.model.add_constraint("recovery", lower=0.3)
problem.model.add_constraint("exit_mach", lower=2.2)
problem.driver = om.ScipyOptimizeDriver(optimizer="SLSQP", disp=False)
problem.setup()
result = problem.run_driver()

best = pd.DataFrame({name: problem[name] for name in model.inputs})
print(best.join(model.predict(best)).iloc[0].to_string())
