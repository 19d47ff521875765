"""The Python client with SciPy's, pandas' and QuantEcon's objects, and as pip installs it."""

import io
import os
import shutil
import subprocess
import sys

import gymnasium
import mdpd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from harness import ROOT
from quantecon.markov import DiscreteDP, backward_induction

EXAMPLES = ROOT / "docs/examples"
DRAW = np.random.default_rng(0)
Q = DRAW.dirichlet(np.ones(4), (4, 3))
BY_OUTCOME = DRAW.normal(size=Q.shape)
R = (Q * BY_OUTCOME).sum(2)


def optimum(rewards, chances=Q):
    return DiscreteDP(rewards, chances, 0.9).solve().v


@pytest.mark.parametrize("kind", [sp.csr_array, sp.csc_matrix, sp.coo_array, sp.lil_matrix])
def test_sparse_matrices(kind):
    by_action = [kind(Q[:, action]) for action in range(3)]
    by_outcome = BY_OUTCOME.transpose(1, 0, 2)
    whole = kind(Q.reshape(12, 4))
    for request, values in [
        ({"P": by_action, "R": R}, optimum(R)),
        ({"P": np.array(by_action, object), "R": kind(R)}, optimum(R)),
        ({"P": by_action, "R": by_outcome}, optimum(R)),
        ({"P": by_action, "R": list(map(kind, by_outcome))}, optimum(R)),
        ({"P": by_action, "costs": R[:, 0]}, -optimum(-R[:, [0, 0, 0]])),
        ({"P": by_action, "R": R, "layout": "action-state-next"}, optimum(R)),
        ({"Q": whole, "R": R}, optimum(R)),
        ({"Q": whole, "R": R.ravel()}, optimum(R)),
        ({"Q": whole, "R": BY_OUTCOME}, optimum(R)),
        ({"P": by_action[0], "R": R[:, 0]}, optimum(R[:, :1], Q[:, :1])),
        ({"P": by_action[0], "R": BY_OUTCOME[:, 0]}, optimum(R[:, :1], Q[:, :1])),
    ]:
        assert mdpd.solve(request, gamma=0.9).values == pytest.approx(values)
    with pytest.raises(ValueError, match=r"shape \(3, 4\), but there are 4 states"):
        mdpd.solve(P=by_action, R=R.T, gamma=0.9)
    with pytest.raises(ValueError, match="leave out the layout"):
        mdpd.solve(P=whole, R=R, layout="action-state-next", gamma=0.9)
    with pytest.raises(mdpd.Refusal, match="missing"):
        mdpd.solve(P=by_action, R=np.ma.masked_less(R, 0), gamma=0.9)
    with pytest.raises(ValueError, match="give s_indices"):
        mdpd.solve(Q=kind(Q.reshape(12, 4)[:11]), R=R, gamma=0.9)


def by_action(cube):
    return [sp.csr_array(matrix) for matrix in np.swapaxes(cube, 0, 1)]


@pytest.mark.parametrize(
    "model",
    [
        {"Q": Q, "R": BY_OUTCOME, "l1_radius": 0.3},
        {"lower": Q / 2, "upper": np.minimum(2 * Q, 1), "R": BY_OUTCOME},
        {"rates": 3 * Q, "R": BY_OUTCOME, "reward_rates": R},
        {"Q": Q, "R": R, "durations": np.exp(BY_OUTCOME)},
    ],
)
def test_sparse_matrices_mean_what_full_ones_do(model):
    sparse = {key: by_action(value) for key, value in model.items() if np.ndim(value) == 3}
    full = mdpd.solve(model, gamma=0.9, layout="state-action-next")
    assert mdpd.solve(model | sparse, gamma=0.9).values == pytest.approx(full.values)


def test_rewards_by_entry():
    moves = sp.csr_array([[0, 0.25, 0.75], [0, 0, 1], [0, 0, 0]])
    paid = np.array([[0, 8, 4], [0, 0, 2], [0, 0, 0]])
    model = {"P": moves, "R": paid, "terminal": [2], "gamma": 1}
    assert mdpd.solve(model).values == pytest.approx([5.5, 2, 0])
    drawn = mdpd.simulate(model, start=0)
    assert (drawn.min, drawn.max) == (4, 10)
    with pytest.raises(mdpd.Refusal) as refusal:
        mdpd.solve(model, R=np.where(paid == 2, np.nan, paid))
    assert refusal.value.pointer == "/R/2"
    with pytest.raises(ValueError, match="nowhere be above upper"):
        mdpd.solve(upper=moves, lower=np.eye(3), R=paid, gamma=0.5)


def test_quantecon_keeps_its_beta_unless_told():
    ddp = DiscreteDP(R, Q, 0.9)
    for form in ddp, ddp.to_sa_pair_form(sparse=False), ddp.to_sa_pair_form():
        assert mdpd.solve(form).values == pytest.approx(optimum(R))
        assert mdpd.solve(form, horizon=5).values == pytest.approx(backward_induction(ddp, 5)[0][0])
        assert mdpd.solve(form, gamma=0).values == pytest.approx(R.max(1))
        assert mdpd.solve(form, criterion="average").converged
        assert mdpd.sweep(form, gammas=[0, 0.9]).results[1].values == pytest.approx(optimum(R))
        batch = mdpd.batch(form, scenarios=[{"gamma": 0}, {}])
        assert batch.results.values == pytest.approx(np.array([R.max(1), optimum(R)]))


def test_an_environment_gives_its_start():
    env = gymnasium.make(max(key for key in gymnasium.registry if key.startswith("Taxi-v")))
    answer = mdpd.solve(env, gamma=0.9)
    assert answer.start_value == pytest.approx(env.unwrapped.initial_state_distrib @ answer.values)
    with pytest.raises(TypeError, match="CartPoleEnv has no table"):
        mdpd.solve(gymnasium.make("CartPole-v1"), gamma=0.9)
    scaled = gymnasium.wrappers.TransformReward(env, lambda reward: 10 * reward)
    with pytest.raises(TypeError, match="what TransformReward changes"):
        mdpd.solve(gymnasium.wrappers.TimeLimit(scaled, 9), gamma=0.9)


@pytest.mark.parametrize(
    "table",
    [
        {s: {a: [(0.5, s, a, False), (0.5, 1 - s, 2 * s, a)] for a in (0, 1)} for s in (0, 1)},
        {0: {0: [(1, 1, 1)]}, 1: {0: [(1, 0, 2)]}},
        {0: {0: [(1, 1, 1, True)]}, 1: {0: []}},
        {0: {1: [(1, 1, 1, False)], 0: [(1, 0, 0, False)]}, 1: {0: [(1, 0, 2, False)]}},
        {0: {0: [(1, "end", 1, True)]}},
        {0: {0: [(1, 7, 1, True)]}},
        {"a": {"go": [(1, "a", 1, False)]}},
        [[[(1, 0, 1, False)]]],
    ],
)
def test_an_environment_is_solved_as_its_table_is(table):
    env = gymnasium.Env()
    env.P = table
    ours, theirs = mdpd.solve(env, gamma=0.9), mdpd.solve(P=table, gamma=0.9)
    pd.testing.assert_frame_equal(ours.to_frame(), theirs.to_frame())


def rows():
    state, action, following = np.indices(Q.shape).reshape(3, -1)
    columns = {"state": state, "action": action, "next": following, "probability": Q.ravel()}
    return pd.DataFrame(columns | {"reward": BY_OUTCOME.ravel()})


def relabelled(name):
    return lambda frame: frame.assign(state=frame.state.map(name), next=frame.next.map(name))


FRAMES = {
    "plain": lambda frame: frame,
    "shuffled": lambda frame: frame.sample(frac=1, random_state=0),
    "indexed": lambda frame: frame.set_index(["state", "action"]),
    "names": relabelled("état, {}".format),
    "tuples": relabelled(lambda state: (np.int64(state), "wet")),
    "categories": lambda frame: frame.astype({"state": "category", "action": "category"}),
    "nullable": lambda frame: frame.assign(done=[None, False] * 24).convert_dtypes(),
    "objects": lambda frame: frame.astype(object),
    "notes": lambda frame: frame.assign(date=pd.Timestamp(2020, 1, 1), note=None),
    "named as options": lambda frame: frame.assign(description="a row", title="x", model="v2"),
}


@pytest.mark.parametrize("change", FRAMES.values(), ids=FRAMES)
def test_frames(change):
    assert mdpd.solve(change(rows()), gamma=0.9).values == pytest.approx(optimum(R))


def test_frames_with_other_names_and_rewards_apart():
    renamed = rows().rename(columns={"reward": "profit", "state": "level"})
    columns = {"reward": "profit", "state": "level"}
    assert mdpd.solve(renamed, gamma=0.9, columns=columns).values == pytest.approx(optimum(R))
    bare = rows().drop(columns="reward")
    paid = pd.Series(R.ravel(), pd.MultiIndex.from_product([range(4), range(3)], names=["s", "a"]))
    for rewards in paid, paid.to_frame("reward"), paid.unstack(), pd.DataFrame(R):
        assert mdpd.solve(bare, rewards=rewards, gamma=0.9).values == pytest.approx(optimum(R))
    by_state = pd.Series(R[:, 0])[::-1]
    best = mdpd.solve(bare, rewards=by_state, gamma=0.9)
    assert best.values == pytest.approx(optimum(R[:, [0, 0, 0]]))
    policy = best.to_frame().set_index("state")["action"][::-1]
    assert mdpd.evaluate(bare, rewards=by_state, gamma=0.9, policy=policy).regret.max() < 1e-6


def test_an_index_is_never_taken_for_an_order():
    bare, chances = rows().drop(columns="reward"), DRAW.dirichlet(np.ones(3), 4)
    earned = np.linalg.solve(
        np.eye(4) - 0.9 * (chances[..., None] * Q).sum(1), (chances * R).sum(1)
    )
    for policy in pd.DataFrame(chances), pd.DataFrame(chances)[::-1]:
        ask = {"gamma": 0.9, "model": rows()}
        assert mdpd.evaluate(**ask, policy=policy).values == pytest.approx(earned)
        for scenarios in [{"policy": policy}], {"policy": [policy]}:
            batch = mdpd.batch(**ask, operation="evaluate", scenarios=scenarios)
            assert batch.results.values[0] == pytest.approx(earned)
        once = mdpd.evaluate(**ask, horizon=1, policy_by_stage=[policy])
        assert once.values == pytest.approx((chances * R).sum(1))
    grid = pd.DataFrame(R)[::-1]
    for paid, best in (grid, optimum(R)), (grid[0], optimum(R[:, [0, 0, 0]])):
        for scenarios in [{"rewards": paid}], {"rewards": [paid]}:
            batch = mdpd.batch(bare, rewards=grid, gamma=0.9, scenarios=scenarios)
            assert batch.results.values[0] == pytest.approx(best)


def test_a_faulty_frame_is_refused_in_its_own_terms():
    with pytest.raises(mdpd.Refusal, match="^row 0: state 0, action 0: .*sum to"):
        mdpd.solve(rows()[1:], gamma=0.9)
    with pytest.raises(mdpd.Refusal, match="column.*next|next.*column"):
        mdpd.solve(rows().drop(columns="next"), gamma=0.9)


MIXED = """
state value in 0..2
state sky in ["wet", "dry"]
require value != 1
action go in ["no", "yes"]
action far in [0.5, 2]
reward = value * far * (go == "yes") - far
"""


@pytest.mark.parametrize("model", [MIXED, (EXAMPLES / "robot.csv").read_text()])
@pytest.mark.parametrize("option", ["gamma=0.5", "horizon=3&include=values_by_stage"])
def test_frames_say_what_the_csv_answer_says(server, model, option):
    reply = server.request("POST", f"/solve?{option}", model.encode(), {"Accept": "text/csv"})
    table = pd.read_csv(io.BytesIO(reply.body)).dropna()
    answer = mdpd.solve(model, **dict(pair.split("=") for pair in option.split("&")))
    frame = answer.to_frame(by_stage="horizon" in option)
    pd.testing.assert_frame_equal(frame, table, check_dtype=False)


def test_frames_of_several_results():
    text = "param top\nparam value = 1\nstate x in 0..top\nreward = value * x"
    scenarios = [{"parameters": {"top": top}} for top in (1, -1, 2)]
    frame = mdpd.batch(text, gamma=0.5, scenarios=scenarios, check=False).to_frame()
    assert frame["scenario"].tolist() == [0, 0, 2, 2, 2]
    assert frame[["top", "parameters.value", "x"]].sum().tolist() == [8, 5, 4]
    assert frame["value"].tolist() == pytest.approx(2 * frame["x"]) and frame["x"].dtype == int
    assert mdpd.sweep(Q=Q, R=R, gammas=[0.5]).switches.to_frame().empty
    brief = mdpd.batch(text, gamma=0.5, scenarios=scenarios[::2], start=1, at=[]).to_frame()
    assert brief[["top", "start_value"]].to_numpy() == pytest.approx(np.array([[1, 2], [2, 2]]))
    sweep = mdpd.sweep(Q=Q, R=R, gammas=[0, 0.9])
    by_gamma = sweep.to_frame().pivot(index="gamma", columns="state", values="value")
    assert by_gamma.to_numpy() == pytest.approx(np.array([R.max(1), optimum(R)]))
    assert len(sweep.results[1].history.to_frame()) == sweep.results[1].iterations


def test_results_share_the_labels_of_their_answer():
    sweep = mdpd.sweep(EXAMPLES / "robot.csv", gammas=[0.5, 0.9], at=["low"])
    assert sweep.to_frame()["state"].tolist() == ["low", "low"]
    text = "state x in 5..6\nstate y in 0..2\nreward = x + y"
    sweep = mdpd.sweep(text, gammas=[0, 0.5])
    assert sweep.reshape()[1] == pytest.approx(2 * np.add.outer([5, 6], [0, 1, 2]))
    assert sweep.results[0].to_frame().eval("x + y - value").tolist() == pytest.approx([0] * 6)


DOSES = """
option horizon = 2
state sick in 7..8
start sick = 8
action dose in ["none", "full"]
measure spent = 2 * (dose == "full")
reward = (dose == "full") * (3 if stage == 0 else 1)
"""


def test_frames_under_a_budget():
    limit = {"spent": {"at_most": 1}}
    answer = mdpd.solve(DOSES, constraints=limit, include=["measures", "distribution_by_stage"])
    assert answer.to_frame().set_index("sick")["measures.spent"][8] == pytest.approx(1)
    visited = answer.to_frame(by_stage=True).query("distribution > 0")
    assert visited["sick"].tolist() == [8, 8]
    assert visited["probability_full"].tolist() == pytest.approx([0.5, 0])
    levels = {"constraints": {"spent": {"at_most": [1, 3, 5]}}}
    frame = mdpd.batch(DOSES, scenarios=levels, at=[]).to_frame()
    found = frame[["constraints.spent.at_most", "start_value", "shadow_prices.0"]].to_numpy()
    assert found == pytest.approx(np.array([[1, 1.5, 1.5], [3, 3.5, 0.5], [5, 4, 0]]))


def test_frames_of_a_frontier():
    answer = mdpd.frontier(DOSES, minimize="spent", maximize="reward")
    corners = answer.to_frame()[["start_measures.spent", "start_measures.reward"]]
    assert corners.to_numpy() == pytest.approx(np.array([[0, 0], [2, 3], [4, 4]]))
    assert answer.reshape("policy")[:, 1].tolist() == ["none", "full", "full"]
    assert answer.results[0].to_frame().to_numpy()[1].tolist() == [8, "none"]
    doses = answer.to_frame(by_stage=True).query("sick == 8").pivot(columns="stage", index="price")
    assert (doses["dose"] == "full").to_numpy().tolist() == [[0, 0], [1, 0], [1, 1]]
    assert "start_measures.spent" in repr(answer)


def test_frames_of_a_batch_of_sweeps_or_frontiers():
    trade = {"operation": "frontier", "minimize": "spent", "maximize": "reward", "check": False}
    answer = mdpd.batch(DOSES, scenarios={"horizon": [1, -1, 2]}, **trade)
    corners = answer.to_frame()[["scenario", "start_measures.spent"]]
    assert corners.to_numpy().tolist() == [[0, 0], [0, 2], [2, 0], [2, 2], [2, 4]]
    doses = answer.results[2].results[1].to_frame(by_stage=True).query("sick == 8")
    assert doses["dose"].tolist() == ["full", "none"]
    robot, both = EXAMPLES / "robot.csv", {"objective": ["maximize", "minimize"]}
    frame = mdpd.batch(robot, operation="sweep", gammas=[0.5, 0.9], scenarios=both).to_frame()
    alone = mdpd.sweep(robot, gammas=[0.5, 0.9], objective="minimize").to_frame()
    pd.testing.assert_frame_equal(frame[4:].reset_index()[list(alone)], alone)
    assert alone["state"].tolist() == ["high", "low"] * 2


def committed(folder):
    """The git URL of a repository that holds the client where this one does."""
    shutil.copytree(ROOT / "src/python", folder / "src/python")
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in ["init", "-q"], ["add", "."], ["commit", "-qm", "The client"]:
        subprocess.run([*git, *command], check=True)
    return f"git+{folder.as_uri()}#subdirectory=src/python"


@pytest.mark.parametrize("by", ["path", "git"])
def test_pip_installs_it(tmp_path, tmp_path_factory, by):
    source = ROOT / "src/python" if by == "path" else committed(tmp_path_factory.mktemp("git"))
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", tmp_path]
    subprocess.run([*install, source], check=True)
    script = "import mdpd; print(mdpd.__file__, mdpd.solve(P=[[1]], R=[1], gamma=0.5).values)"
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    shown = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert shown.split() == [str(tmp_path / "mdpd/__init__.py"), "[2.]"]
    assert (tmp_path / "mdpd/py.typed").exists()
