"""An answer's members, its grid and its text."""

import io
import pickle

import mdpd
import numpy as np
import pytest
from conftest import EXAMPLES, Q, R

GRID = """
param top = 2
state x in 0..top
state sky in ["wet", "dry"]
state y in [0.5, 0.25]
require RULE
action go in ["no", "yes"]
reward = 10 * x + y + (sky == "dry") + (go == "yes") * (x - 0.5)
"""
X, DRY, Y = np.meshgrid([0, 1, 2], [0, 1], [0.5, 0.25], indexing="ij")
PAY = 10 * X + Y + DRY + (X > 0) * (X - 0.5)


@pytest.mark.parametrize(
    "answer",
    [
        lambda: mdpd.solve(EXAMPLES / "robot.csv", gamma=0.9, include="q_values"),
        lambda: mdpd.simulate(EXAMPLES / "frozenlake.json", episodes=10),
        lambda: mdpd.sweep(EXAMPLES / "three-state.json", gammas=[0.9, 0.95]),
        lambda: mdpd.solve(GRID.replace("RULE", "true"), gamma=0.5, at=[]),
        lambda: mdpd.validate(EXAMPLES / "robot.csv", list_up_to=100),
        lambda: mdpd.batch(Q=Q, R=R, scenarios=[{"gamma": 0.5}, {"gamma": 7}], check=False),
    ],
)
def test_members_are_those_that_numpy_loads(answer):
    answer = answer()
    loaded = np.load(io.BytesIO(answer._file))
    members = {key: loaded[key][()] for key in loaded if not key.endswith("_variables")}
    np.testing.assert_equal(dict(answer), members)
    np.testing.assert_equal(dict(pickle.loads(pickle.dumps(answer))), dict(answer))
    assert repr(answer) and answer._repr_html_()


def test_members_as_attributes():
    answer = mdpd.sweep(Q=Q, R=R, gammas=[0.1, 0.5])
    assert answer.results.policy.tolist() == [[0, 0], [1, 0]]
    assert [result.gamma for result in answer.results] == [0.1, 0.5]
    assert answer.results[-1].values == pytest.approx([4, 8])
    assert answer.switches[0].changes[0]["to"] == 1
    assert type(answer.timing.solve) is float and answer.timing.solve == answer["timing.solve"]
    assert "results" in answer and "results" in dir(answer) and answer.get("gain") is None
    answer.results.values[0] += 1  # the arrays are the caller's own
    with pytest.raises(AttributeError, match="has no gain; it has .*switches"):
        answer.gain  # noqa: B018
    with pytest.raises(IndexError):
        answer.results[2]
    assert mdpd.simulate(Q=Q, R=R, gamma=0.5).quantiles["0.5"] == pytest.approx(4, abs=1e-4)


def test_named_actions_by_stage():
    robot, by_stage = EXAMPLES / "robot.csv", [["search", "recharge"], ["search", "wait"]]
    assert mdpd.solve(robot, horizon=2).policy_by_stage.tolist() == by_stage
    both = mdpd.batch(robot, scenarios=[{"horizon": 2}, {"horizon": 1}])
    assert both.results.policy_by_stage.tolist() == [by_stage, [by_stage[1], ["", ""]]]


@pytest.mark.parametrize("rule", ["true", "x != 1"])
def test_reshaping(rule):
    text, kept = GRID.replace("RULE", rule), (X != 1) | (rule == "true")
    answer = mdpd.solve(text, horizon=2, include=["q_values", "values_by_stage"])
    values = np.where(kept, 2 * PAY, np.nan)
    np.testing.assert_allclose(answer.reshape(), values)
    np.testing.assert_allclose(answer.reshape("q_values").max(-1), values)
    np.testing.assert_allclose(answer.reshape("values_by_stage")[1], values / 2)
    np.testing.assert_equal(answer.reshape("policy"), np.where(kept, np.where(X, "yes", "no"), ""))
    both = mdpd.batch(text, scenarios=[{"horizon": 2}, {"horizon": 4}])
    np.testing.assert_allclose(both.reshape(), [values, 2 * values])
    sizes = mdpd.batch(text, horizon=2, scenarios=[{"parameters": {"top": 0}}, {}])
    np.testing.assert_allclose(sizes.results[0].reshape(), values[:1])


def test_one_variable_and_some_states():
    text = "state x in 5..8\nreward = x"
    assert mdpd.solve(text, horizon=1).reshape().tolist() == [5, 6, 7, 8]
    np.testing.assert_equal(
        mdpd.solve(text, horizon=1, at=[7, 5]).reshape(), [5, np.nan, 7, np.nan]
    )


def test_showing():
    answer = mdpd.solve([("<b>", "a & b", "<b>", 1, 1)], gamma=0.5)
    assert repr(answer).split()[-8:] == ["state", "value", "action", "<b>", "2", "a", "&", "b"]
    assert "<td>&lt;b&gt;</td><td>2</td><td>a &amp; b</td>" in answer._repr_html_()
    assert len(repr(mdpd.solve("state x in 0..9999\nreward = x", gamma=0.5))) < 1500


def test_an_empty_list_of_objects():
    switches = mdpd.sweep(Q=Q, R=R, gammas=[0.5, 0.6]).switches
    assert len(switches) == 0 and list(switches) == [] and switches.low.tolist() == []


def test_reshaping_beside_a_failed_scenario():
    text = "state x in 0..1\nreward = x"
    answer = mdpd.batch(text, scenarios={"gamma": [7, 0]}, check=False)
    np.testing.assert_equal(answer.reshape(), [[np.nan, np.nan], [0, 1]])
