import pytest

from similitude.errors import SettingError, SimilitudeError
from similitude.study import Settings, Study


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ({"y": 'tolerence = "2 %"'}, "outputs.y: There is no key 'tolerence'. Did you mean 'tolerance'"),
        ({"files": 'decimel = ","'}, r"files\[1\]: .*Did you mean 'decimal'"),
        ({"files": 'decimal = "x"'}, r"files\[1\]: The setting decimal"),
        ({"y": 'limits = ["x < 2"]'}, "Move it above the first"),
        ({"x": 'range = [1, "3"]'}, r"inputs.x.range\[2\]: Give a number, not '3'"),
        ({"x": "range = [1, inf]"}, "finite number"),
        ({"x": "range = [3, 1]"}, "inputs.x: .*lowest"),
        ({"x": "step = 0.1"}, "Give a range"),
        ({"x": "settable = false"}, "expected"),
        ({"x": "range = [1, 2]\nlevels = [3]"}, "level 3 is outside"),
        ({"y": 'tolerance = "small"'}, "outputs.y.tolerance: Cannot read"),
        ({"y": 'unit = "K"\ntolerance = "5 kPa"'}, "outputs.y.tolerance: Cannot convert"),
        ({"y": 'uncertainty = "1 % of full scale"'}, "Say what the full scale is"),
        ({"top": 'method = "stagd"'}, "Did you mean 'staged'"),
        ({"top": 'limits = ["x + 1"]'}, r"limits\[1\]: .*not a comparison"),
        ({"top": 'limits = ["y < 1"]'}, "limits: 'y' is not known before a run"),
        ({"top": "cost = \"open('x')\""}, "cost: .*no function 'open'"),
        ({"top": 'process = "proces"'}, "Did you mean 'process'"),
        ({"top": "method = "}, "not valid TOML.*line 3"),
        ({"x": "step = 0,05"}, "The line is `step = 0,05`. Write numbers like 0.5"),
        ({"x": "range = [.2, .8]"}, "a digit before it"),
        ({"x": "levels = [0,2, 0,8]"}, "a value twice. Write decimals with a point"),
        ({"x": "unit = “kPa”"}, "straight quotes"),
        ({"x": "unit = kPa"}, "Put text"),
        ({"y": "tolerance = 2 %"}, "a number with a unit"),
        ({"x": "slow = True"}, "lower case"),
        ({"rest": "[inputs.fuel flow]"}, "name with spaces"),
        (
            {"rest": '[derived]\nu = "x"\n[units]\nuu = "m"'},
            "units: 'uu' is not a column that the study reads. Did you mean 'u'",
        ),
        ({"rest": "[outputs.x]"}, "two roles"),
        ({"rest": "[outputs.yy]"}, "'yy', which no existing table has. Did you mean 'y'"),
        ({"rest": "[outputs.status]"}, "of their own"),
        ({"rest": '[derived]\nu = "v"\nv = "x"'}, "reads 'v' before"),
        ({"rest": '[[exclude]]\nprocess = "a"'}, r"exclude\[1\].reason: This key is missing"),
        ({"rest": '[[exclude]]\nrows = ["old.csv:99"]\nreason = "r"'}, "no row 'old.csv:99'"),
        ({"rest": '[[files]]\npath = "olde.csv"'}, "Did you mean 'old.csv'"),
        ({"rest": '[[files]]\npath = "."'}, "names the folder '.'"),
        ({"rest": '[[files]]\npath = "./old.csv"'}, "old.csv twice"),
        ({"rest": '[new]\nname = "A"'}, "Did you mean 'a'"),
        ({"rest": "[new.configuration]\nsize = 1"}, "new.configuration: 'size' is not under"),
        ({"rest": "[processes.c]\nx = 1"}, "processes: 'c' is not a process"),
        ({"files": 'rename = { xx = "x" }'}, "'xx' in `rename`"),
        ({"files": "constants = { x = 1 }"}, "Keep one"),
        ({"files": 'process_from = "files"'}, "Did you mean 'file'"),
    ],
)
def test_a_fault_is_one_line_that_names_the_key(make, lines, message):
    with pytest.raises(SimilitudeError, match=message) as caught:
        make(**lines)
    assert "\n" not in str(caught.value)


def test_a_newer_format_is_named_before_its_unknown_keys():
    with pytest.raises(SettingError, match=r"format 2.*Upgrade"):
        Settings.parse("format = 2\nsomething = 1")


def test_a_folder_without_a_study_points_to_init(tmp_path):
    with pytest.raises(SettingError, match="similitude init"):
        Study.open(tmp_path)
