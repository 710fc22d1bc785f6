import numpy as np
import pandas as pd
import pytest
import tomlkit

from similitude import Study


def response(x, size, output=0):
    """x (n, inputs) in the unit box. Each input matters less than the one before."""
    wave = np.sin((2.5 + 0.2 * output) * x + np.arange(x.shape[1]) + size) @ 0.7 ** np.arange(x.shape[1])
    return (5 + wave + 0.5 * x[:, 0] * x[:, -1]) * (1 + size)


def write_study(
    folder,
    inputs=("phi",),
    outputs=("pt4",),
    relatives=("A", "B", "C"),
    runs=8,
    rows=30,
    tolerance="2 %",
    fuels=(),
    decades=False,
    edit=lambda new: new,
    **settings,
):
    """Inputs run from 1 to 3. `edit` changes the table of new runs before it is saved."""
    rng = np.random.default_rng(0)

    def table(size, count):
        x = rng.random((count, len(inputs)))
        x[:, 0] = rng.permutation(np.linspace(0, 1, count))
        frame = pd.DataFrame(1 + 2 * x, columns=list(inputs))
        y = np.column_stack([response(x, size, k) for k in range(len(outputs))])
        y = np.exp(5 * y / (1 + size) - 25) * (1 + size) if decades else y
        if fuels:
            frame["fuel"] = np.resize(fuels, count)
            y *= 1 + 0.1 * np.resize(np.arange(len(fuels)), count)[:, None]
        y *= 1 + 0.002 * rng.standard_normal(y.shape)
        return pd.concat([frame, pd.DataFrame(y, columns=list(outputs))], axis=1)

    folder.mkdir(parents=True, exist_ok=True)
    old = [table(0.6 * k / len(relatives), rows).assign(process=name) for k, name in enumerate(relatives)]
    pd.concat(old).to_csv(folder / "old.csv", index=False)
    document = {
        "format": 1,
        **settings,
        "files": [{"path": "old.csv"}],
        "inputs": {name: {"range": [1.0, 3.0], "unit": "bar"} for name in inputs} | ({"fuel": {}} if fuels else {}),
        "outputs": {name: {"unit": "kPa"} | ({"tolerance": tolerance} if tolerance else {}) for name in outputs},
    }
    if runs:
        edit(table(0.27, runs)).to_csv(folder / "new.csv", index=False)
        document["new"] = settings.get("new", {}) | {"files": [{"path": "new.csv"}]}
    (folder / "study.toml").write_text(tomlkit.dumps(document), encoding="utf-8")
    return Study.open(folder)


@pytest.fixture(scope="session")
def make_study(tmp_path_factory):
    return lambda **choices: write_study(tmp_path_factory.mktemp("study"), **choices)
