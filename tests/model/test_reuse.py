from dataclasses import replace

import pytest

from similitude import Family, load


def refit(existing, roles, method, earlier):
    """The family, and whether its processes had to be fitted."""
    steps = []
    family = Family.fit(existing, **roles, method=method, reuse=earlier, progress=lambda *step: steps.append(step))
    return family, bool(steps)


@pytest.mark.parametrize("configuration", [{"size": 1.2}, {}])
def test_a_saved_model_spares_the_fit_and_changes_nothing(
    existing, roles, family, model, runs, configuration, tmp_path
):
    model.save(tmp_path / "model.json")
    again, fitted = refit(existing, roles, family.method, load(tmp_path / "model.json"))
    assert not fitted
    assert again.migrate(runs[:5], configuration).hash == family.migrate(runs[:5], configuration).hash


def test_a_model_without_a_configuration_serves_one_with_it(existing, roles, family, model, runs):
    again = refit(existing, roles, family.method, family.migrate(runs))[0]
    assert again.migrate(runs, {"size": 2.0}).hash == model.hash


@pytest.mark.parametrize("change", ["reading", "range", "uncertainty", "method", "code"])
def test_any_change_brings_a_fresh_fit(existing, roles, family, model, change):
    if change == "reading":
        existing = existing.assign(thrust=existing["thrust"].mask(existing.index == 3, 2.0))
    roles = roles | {"range": {"ranges": {"speed": (1, 4)}}, "uncertainty": {"uncertainty": {"heat": 1}}}.get(
        change, {}
    )
    method = ({"bayesian", "staged"} - {family.method}).pop() if change == "method" else family.method
    assert refit(existing, roles, method, replace(model, revision="older") if change == "code" else model)[1]


def test_a_model_keeps_the_revision_that_fitted_it(model, tmp_path):
    replace(model, revision="older").save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").revision == "older"


def test_a_family_narrowed_to_one_output_is_the_one_fitted_to_that_output(existing, roles, family, runs):
    fresh = Family.fit(existing, **roles | {"outputs": ["heat"]}, method=family.method)
    assert family.only("heat").migrate(runs).hash == fresh.migrate(runs).hash


def test_the_order_of_the_existing_rows_does_not_change_the_hash(existing, roles, family, model, runs):
    again = Family.fit(existing.sample(frac=1, random_state=0), **roles, method=family.method)
    assert again.migrate(runs, {"size": 2.0}).hash == model.hash
