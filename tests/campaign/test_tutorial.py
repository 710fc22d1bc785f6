import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


def test_the_tutorial_ends_in_a_verified_model(tmp_path, monkeypatch, similitude):
    monkeypatch.chdir(tmp_path)
    printed = {}
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```", TUTORIAL.read_text(), re.DOTALL | re.MULTILINE):
        if language == "python":
            Path("stand.py").write_text(text)
        elif language == "toml":
            guessed, edited = tomllib.loads(Path("study.toml").read_text()), tomllib.loads(text)
            assert all(list(guessed[role]) == list(edited[role]) for role in ("inputs", "outputs", "configuration"))
            Path("study.toml").write_text(text)
        elif language == "sh":
            for program, *words in map(shlex.split, text.splitlines()):
                if program == "python":
                    subprocess.run([sys.executable, *words], check=True)
                else:
                    status, printed[words[0]] = similitude(*words)
                    assert status == 0, printed[words[0]]
    assert "with migration" in printed["rehearse"]
    assert "Stop: the tolerance is met" in printed["fit"]
    assert "passes" in printed["verify"]
    assert Path("report.html").is_file()
    assert Path("pump_map.csv").is_file()
