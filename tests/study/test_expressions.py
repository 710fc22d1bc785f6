import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from similitude.errors import SettingError, SimilitudeError
from similitude.expressions import Expression

NAN = np.nan
TABLE = pd.DataFrame({"a": [1, 4, NAN], "b": [2.0, 0, 3], "fuel": ["H2", "CH4", None], "p t": 5, "lambda": 2, "µ": 3})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a / b", [0.5, NAN, NAN]),
        ("-a^2 + 2 * b ** 2", [7, -16, NAN]),
        ("`p t` * lambda + µ + 1e1", [23, 23, 23]),
        ("max(sqrt(a), b, 1.5) + cos(pi)", [1, 1, NAN]),
        ("where(fuel == 'H2', a, -a)", [1, -4, NAN]),
        ("0 < b <= 2", [1, 0, 0]),
        ("a > 2 or b > 2", [0, 1, 1]),
        ("a > 2 and not b > 2", [0, 1, 0]),
        ("a > 2 and b > 2", [0, 0, NAN]),
        ("0.1 + 0.2 <= 0.3", [1, 1, 1]),
        ("9 ^ 9 ^ 9 ^ 9", [NAN] * 3),
    ],
)
def test_values(text, expected):
    np.testing.assert_allclose(Expression.parse(text).evaluate(TABLE), expected)


@pytest.mark.parametrize(
    "text",
    [
        *[
            "__import__('os')",
            "a.real",
            "a[0]",
            "[a for a in b]",
            "lambda: 1",
            "'x' * 9",
            "f'{a}'",
            "(a := 1)",
            "a = 1",
        ],
        *["sqrt(a, b)", "sqrt(x=a)", "sqrt(*a)", "1 << 99", "a # b", "a b", "", "2j", "a < 'x'", "9" * 400],
        *["(" * 900 + "a" + ")" * 900, "-" * 1500 + "a", "a+" * 900 + "a", "a" * 3000],
    ],
    ids=lambda text: text[:20],
)
def test_nothing_else_is_in_the_language(text):
    with pytest.raises(SettingError):
        Expression.parse(text)


def test_mistyped_names_get_an_offer():
    with pytest.raises(SettingError, match="Did you mean 'sqrt'"):
        Expression.parse("sqr(a)")
    with pytest.raises(SettingError, match="Did you mean 'fuel'"):
        Expression.parse("feul == 'H2'").evaluate(TABLE)


def test_columns_meet_in_one_unit_and_ratios_count_from_absolute_zero():
    table = pd.DataFrame({"p": [1.0], "q": [402.65], "hot": [126.85], "cold": [200.0], "warm": [80.33]})
    units = {"p": "barg", "q": "kPa", "hot": "degC", "cold": "K", "warm": "degF"}
    for text, value in {"p / q": 0.5, "hot / cold": 2, "(hot - warm) / (hot - cold)": 0.5, "hot > cold": 1}.items():
        assert Expression.parse(text).evaluate(table, units) == pytest.approx([value])
    assert Expression.parse("hot - cold").unit(units) == ("degC", True)


ARITHMETIC = st.recursive(
    st.sampled_from(["a", "b", "2", "0.5"]),
    lambda inner: st.tuples(inner, st.sampled_from("+-*"), inner).map(" ".join) | inner.map("-({})".format),
)


@given(ARITHMETIC)
def test_arithmetic_agrees_with_pandas(text):
    expected = TABLE[["a", "b"]].eval(text, engine="python")
    np.testing.assert_allclose(Expression.parse(text).evaluate(TABLE), expected)


TOKENS = [*"ab()+-*/^%,.<=`'\"\\#_ 019e\n\0", "fuel", "==", " and ", "not ", "min(", "where(", "sqrt(", "'H2'", "_0"]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(TOKENS), max_size=9).map("".join) | st.text())
def test_any_text_gives_numbers_or_our_error(text):
    try:
        values = Expression.parse(text).evaluate(TABLE, {"a": "degC", "b": "K"})
    except SimilitudeError:
        return
    assert values.shape == (3,) and not np.isinf(values).any()
