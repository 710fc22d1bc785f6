import json
from pathlib import Path

import pandas as pd
import pytest

from similitude import SimilitudeError, __version__, load

STORED = Path(__file__).parent / "format_1"


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model.json")
    return tmp_path / "model.json"


def test_a_loaded_model_is_the_saved_one(model, path, points):
    loaded = load(path)
    pd.testing.assert_frame_equal(loaded.predict(points), model.predict(points), check_exact=True)
    assert list(loaded.suggest(2, points).index) == list(model.suggest(2, points).index)
    assert str(loaded.explain()["heat"]) == str(model.explain()["heat"])
    assert (loaded.hash, loaded.configuration) == (model.hash, {"size": 2.0})
    loaded.save(again := path.with_name("again.json"))
    assert again.read_bytes() == path.read_bytes()


def test_the_file_names_its_version_units_ranges_and_data(model, path, family, runs, existing):
    document = json.loads(path.read_text())
    assert (document["format_version"], document["package_version"]) == (1, __version__)
    angle = document["model"]["schema"]["inputs"][1]
    assert (angle["unit"], angle["low"]) == ("deg", existing["angle"].min())
    assert document["data_hash"] == family.migrate(runs[::-1], {"size": 2.0}).data_hash
    assert document["data_hash"] != family.migrate(runs[1:], {"size": 2.0}).data_hash


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: text.replace('"deg"', '"rad"'), "do not match its hash"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "Upgrade similitude"),
        (lambda text: text.replace('"model":', '"other":'), "damaged"),
        (lambda text: "[1, 2]", "not a similitude model"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(path, spoil, message):
    path.write_text(spoil(path.read_text()))
    with pytest.raises(SimilitudeError, match=message):
        load(path)


def test_reformatting_the_file_does_no_harm(model, path):
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2), newline="\r\n")
    assert load(path).hash == model.hash


def test_a_failed_save_leaves_the_old_file_whole(family, path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        family.migrate().save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", ["bayesian", "plateau", "staged"])
def test_models_of_format_1_keep_opening_and_predicting_the_same(name):
    model, expected = load(STORED / f"{name}.json"), pd.read_csv(STORED / f"{name}.csv")
    found = model.predict(expected)
    pd.testing.assert_frame_equal(found, expected[found.columns], rtol=1e-5)
    assert model.hash == json.loads((STORED / f"{name}.json").read_text())["hash"]
