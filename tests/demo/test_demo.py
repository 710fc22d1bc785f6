import shutil

import pytest
from typer.testing import CliRunner

from similitude import SimilitudeError, Study
from similitude.cli import build
from similitude.demo import write_demo


def command(*words):
    result = CliRunner().invoke(build(), [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first") / "demo"
    return folder, write_demo(folder)


@pytest.fixture
def copy(original, tmp_path):
    return shutil.copytree(original[0], tmp_path / "demo")


def test_each_of_the_papers_stages_beats_the_one_before(original):
    demo = original[1]
    assert demo.validation_pairs == 179
    for _, errors in demo.errors.items():
        assert errors.drop("amendment, 21 runs").is_monotonic_decreasing
        assert errors.iloc[-1] < 0.05


def test_the_folder_is_a_current_study_with_its_report_and_figures(copy):
    study = Study.open(copy)
    assert (len(study.existing), len(study.runs), len(study.verification), len(study.pending)) == (600, 21, 14, 0)
    assert not study.is_stale(study.saved_model())
    assert study.saved_model().hash[:12] in (copy / "report.html").read_text(encoding="utf-8")
    assert [path.name for path in sorted((copy / "figures").iterdir())] == [f"figure-{k}.png" for k in (3, 4, 5)]


def test_the_commands_work_on_it(copy):
    saved = (copy / "model.json").read_bytes()
    command("fit", copy)
    assert (copy / "model.json").read_bytes() == saved
    assert "pass" in command("verify", copy).lower()
    command("export", copy, "--to", "python", "--output", copy / "combustor.py")
    assert (copy / "combustor.py").is_file()


def test_a_second_demo_restores_its_own_files_and_leaves_others(original, copy):
    (copy / "notes.txt").write_text("mine")
    (copy / "model.json").unlink()
    assert "re-amendment, 21 runs" in command("demo", copy)
    assert (copy / "notes.txt").read_text() == "mine"
    assert (copy / "model.json").read_bytes() == (original[0] / "model.json").read_bytes()


@pytest.mark.parametrize("name", ["study.toml", "runs/002.csv"])
def test_an_edited_file_stops_it(copy, name):
    (copy / name).write_text("mine")
    before = contents(copy)
    with pytest.raises(SimilitudeError, match="nothing was written"):
        write_demo(copy)
    assert contents(copy) == before


def test_a_file_in_place_of_the_folder(copy):
    with pytest.raises(SimilitudeError, match="is a file"):
        write_demo(copy / "model.json")
