import numpy as np
import pandas as pd
import pytest

from similitude import Study

SETTINGS = """
format = 1
{top}
[[files]]
path = "old*.csv"
{files}
[inputs.x]
{x}
[outputs.y]
{y}
{rest}
"""


@pytest.fixture
def old():
    x = np.tile(np.linspace(1, 3, 9), 2)
    return pd.DataFrame({"process": np.repeat(["a", "b"], 9), "x": x, "y": np.repeat([10, 12], 9) * x**2})


@pytest.fixture
def make(tmp_path, old):
    """Open a small study. Keywords add lines to study.toml, and `tables` adds or replaces files."""

    def make(tables=None, **lines):
        for name, table in ({"old.csv": old} | (tables or {})).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(table if isinstance(table, str) else table.to_csv(index=False), "utf-8")
        text = SETTINGS.format(**dict.fromkeys(["top", "files", "x", "y", "rest"], "") | lines)
        (tmp_path / "study.toml").write_text(text, "utf-8")
        return Study.open(tmp_path)

    return make
