"""What may be sent, and what is raised."""

import gzip
import pickle
import re
import tracemalloc
from fractions import Fraction

import mdpd
import numpy as np
import pytest
from conftest import ENDLESS, EXAMPLES, ROOT, Q, R

HIGH = 5 / (1 - 0.9 * (0.8 + 0.2 * 0.9))  # the robot's value at gamma 0.9

LAYOUTS = {
    "lists": np.ndarray.tolist,
    "a list of arrays": list,
    "single precision": lambda array: array.astype(np.float32),
    "long doubles": lambda array: array.astype(np.longdouble),
    "objects": lambda array: array.astype(object),
    "big-endian": lambda array: array.astype(">f8"),
    "Fortran order": np.asfortranarray,
    "with gaps": lambda array: array.repeat(2, -1)[..., ::2],
    "reversed in memory": lambda array: array[::-1].copy()[::-1],
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_arrays_in_any_layout(layout):
    draw = np.random.default_rng(0)
    chances, rewards = draw.multinomial(64, [0.2] * 5, (5, 3)) / 64, draw.integers(9, size=(5, 3))
    answer = mdpd.solve(Q=layout(chances), R=layout(rewards), gamma=np.float32(0.5))
    best = (rewards + 0.5 * chances @ answer.values).max(1)
    np.testing.assert_allclose(answer.values, best, atol=1e-7)


@pytest.mark.parametrize("step", [1, 2])
def test_large_arrays_are_not_copied(step):
    n = 500_000
    states = np.arange(n + 1, dtype=np.int32)
    ones, rewards = np.ones(n * step)[::step], np.arange(n * step, dtype=float)[::step]
    pairs = {"s_indices": states[:n], "a_indices": states[:n] * 0, "rewards": rewards}
    mdpd.solve(Q=Q, R=R, gamma=0.5)
    tracemalloc.start()
    answer = mdpd.solve(pairs, indptr=states, indices=states[:n], data=ones, gamma=0.5, at=[n - 1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert answer.values == pytest.approx([2 * rewards[-1]])
    assert peak < (200_000 if step == 1 else 0.75 * rewards.nbytes)


@pytest.mark.parametrize("claimed", [9_999, 10_001, 2**62])
def test_a_large_array_with_a_false_length(monkeypatch, claimed):
    header = mdpd.body._npy_header
    monkeypatch.setattr(mdpd.body, "_npy_header", lambda kind, *_: header(kind, (claimed,), False))
    with pytest.raises(mdpd.Refusal, match=f"calls for {claimed} items, but .* holds 10000"):
        mdpd.solve(R=np.ones(10_000), data=np.ones(10_000), gamma=0.5)


def test_labels_and_numbers_of_any_type():
    dry, wet = (np.int64(0), "dry"), (1, "wet")
    table = {
        dry: {np.int8(0): [(Fraction(1), dry, np.float32(1))], 1: [(1, wet, 0, np.False_)]},
        wet: {0: [(1, wet, 4)]},
    }
    answer = mdpd.solve(table, gamma=0.5, start={dry: 0.25, wet: 0.75}, include={"q_values"})
    assert (answer.start_value, answer.q_values[0, 0]) == pytest.approx((7, 3))


def test_a_request_as_a_dict_yields_to_keywords():
    request = {"Q": Q, "R": R, "gamma": 0.9}
    assert mdpd.solve(request, gamma=0.5).values == pytest.approx([4, 8])
    assert mdpd.solve(request, beta=0.5, rewards=2 * R).values == pytest.approx([8, 16])
    text = "param a = 0\nparam b = 0\nstate x in 0..0\nreward = a + b"
    request = {"formulas": text, "parameters": {"a": 1}, "gamma": 0}
    assert mdpd.solve(request, parameters={"b": 2}).values[0] == 3


def test_iterators_are_not_lost():
    answer = mdpd.solve(Q=Q, R=R, gamma=0.5, at=iter([1]), start={np.int64(1): 1})
    assert answer.values == pytest.approx([8])
    assert (
        len(mdpd.solve("state x in 0..999\nreward = x", gamma=0, at=iter(range(999))).values) == 999
    )
    each = ({"gamma": gamma, "start": {np.int64(1): 1}} for gamma in (0, 0.5))
    assert mdpd.batch(Q=Q, R=R, scenarios=each).results.start_value == pytest.approx([4, 8])
    with pytest.raises(TypeError, match="list_iterator"):
        mdpd.solve("param a\nstate x in 0..0\nreward = a[0]", parameters={"a": iter([1])})


def test_a_list_of_large_arrays_is_not_joined():
    moves = [np.eye(700), np.asfortranarray(np.roll(np.eye(700), 1, 1))]
    pay = np.random.default_rng(0).random((700, 2))
    joined = mdpd.solve(P=np.array(moves), R=pay, gamma=0.5)
    tracemalloc.start()
    apart = mdpd.solve(P=moves, R=pay, gamma=0.5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert apart.values.tolist() == joined.values.tolist() and peak < moves[0].nbytes


def test_rows_as_a_list():
    rows = [("a,b", "stay", "a,b", 1, 1), ("a,b", "go", "é", 1, 0), ("é", "stay", "é", 1, 4)]
    assert mdpd.solve(rows, gamma=0.5).policy.tolist() == ["go", "stay"]


def test_files_and_text(tmp_path):
    robot = EXAMPLES / "robot.csv"
    packed = tmp_path / 'a "robot"\r\n.csv.gz'
    packed.write_bytes(gzip.compress(robot.read_bytes()))
    for model in robot, str(robot), packed, robot.read_text():
        assert mdpd.solve(model, gamma=0.9, start="high").start_value == pytest.approx(HIGH)
    np.save(tmp_path / "Q.npy", Q)
    np.save(tmp_path / "R.npy", R)
    both = [tmp_path / "Q.npy", tmp_path / "R.npy"]
    assert mdpd.solve(both, gamma=0.5).values == pytest.approx([4, 8])
    assert mdpd.solve(Q=both[0], R=R, gamma=0.5).values == pytest.approx([4, 8])
    with pytest.raises(FileNotFoundError):
        mdpd.solve("no such model.csv")


def test_keywords_win_over_a_file(tmp_path):
    file = tmp_path / "model.json"
    file.write_text('{"transitions": [["a, b", 0, "a, b", 1, 1]], "gamma": 0.9, "title": "x"}')
    answer = mdpd.solve(file, gamma=0.5, start="a, b", title="any")
    assert answer.start_value == pytest.approx(2)
    file.write_text('{"transitions": [["a b", 0, "c", 1, 1], ["c", 0, "c", 1, 0]], "start": "c"}')
    assert mdpd.solve(file, gamma=0.5, start="a b").start_value == pytest.approx(1)


def test_formulas_with_arrays_as_parameters():
    text = "param pay\nparam cut = 0\nstate x in 0..len(pay) - 1\nreward = pay[x] - cut"
    pay = np.random.default_rng(0).random(1000)
    given = {"gamma": 0.5, "parameters": {"pay": pay, "cut": np.int16(1)}}
    with mdpd.store(text, parameters={"pay": [0]}) as stored:
        for answer in (
            mdpd.solve(text, **given),
            mdpd.solve(formulas=text, **given),
            stored.solve(**given),
        ):
            assert answer.values == pytest.approx(2 * (pay - 1))


def test_scenarios_by_key():
    paid = mdpd.batch(Q=Q, scenarios={"rewards": [R, 2 * R], "gamma": [0.5, 0]})
    assert paid.results.values == pytest.approx(np.array([[4, 8], [2, 8]]))
    text = (
        'param pay\nparam mood\nparam cut\nstate x in 0..0\nreward = pay * (mood == "glad") - cut'
    )
    drawn = {"parameters": {"pay": range(3), "mood": np.array(["glad", "sad", "glad"], object)}}
    answer = mdpd.batch(text, scenarios=drawn, parameters={"cut": 1}, gamma=0.5)
    assert answer.results.values[:, 0] == pytest.approx([-2, -2, 2])


def test_scenarios_by_key_that_fit_no_array():
    text = "param pay\nstate x in 0..0\nreward = sum(pay)"
    drawn = {"parameters": {"pay": [[1], [1, 2]]}, "horizon": [None, 1], "gamma": iter([0.5, 1])}
    assert mdpd.batch(text, scenarios=drawn).results.values[:, 0] == pytest.approx([2, 3])
    with pytest.raises(ValueError, match="parameters.pay needs an entry for each"):
        mdpd.batch(text, scenarios={"parameters": {"pay": 1}})
    with pytest.raises(ValueError, match="gamma has 2, horizon has 1"):
        mdpd.batch(text, scenarios={"gamma": [0, 1], "horizon": [1]})


def test_each_operation():
    model = {"Q": Q, "R": R, "gamma": 0.5}
    assert mdpd.validate(model).n_pairs == 3
    assert mdpd.evaluate(model, policy=np.zeros(2, int)).regret == pytest.approx([2, 0], abs=1e-6)
    assert mdpd.simulate(model, episodes=10).mean == pytest.approx(4, abs=1e-4)
    assert mdpd.sweep(model, gammas=np.array([0.1, 0.5])).switches[0].low == pytest.approx(
        0.25, 1e-4
    )
    scenarios = [{"gamma": 0.1}, {"rewards": R * 2}]
    expected = np.array([[1 / 0.9, 4 / 0.9], [8, 16]])
    assert mdpd.batch(model, scenarios=scenarios).results.values == pytest.approx(expected)


@pytest.mark.parametrize("name", ["robot.csv", "cliff-walking.json", "car-rental.mdpd"])
def test_an_answer_can_be_sent_back(name):
    best = mdpd.solve(EXAMPLES / name, gamma=0.9)
    again = mdpd.evaluate(
        EXAMPLES / name, gamma=0.9, policy=best.policy, initial_values=best.values
    )
    assert again.values == pytest.approx(best.values)


def test_a_refusal_has_its_detail_and_place():
    with pytest.raises(
        mdpd.Refusal, match=r"^state 0, action 0: .* sum to 2.*\(at /Q/0/0\)$"
    ) as bad:
        mdpd.solve(Q=2 * Q, R=R, gamma=0.5)
    assert (bad.value.status, bad.value.pointer) == (422, "/Q/0/0")
    assert str(pickle.loads(pickle.dumps(bad.value))) == str(bad.value)
    with pytest.raises(mdpd.Refusal, match='^unknown key "gama"; did you mean "gamma"'):
        mdpd.solve(Q=Q, R=R, gama=0.5)
    with pytest.raises(mdpd.Refusal, match='^line 2, column 10: unknown name "y"') as bad:
        mdpd.solve("state x in 0..1\nreward = y", gamma=0.5)
    assert (bad.value.line, bad.value.column) == (2, 10)


def test_what_cannot_be_sent_is_named():
    with pytest.raises(TypeError, match="ndarray; give arrays by name"):
        mdpd.solve(Q)
    with pytest.raises(TypeError, match="type object"):
        mdpd.solve(Q=Q, R=R, gamma=object())


def test_a_failed_scenario_raises():
    request = {"Q": Q, "R": R, "scenarios": [{"gamma": 0.5}, {"gamma": 7}]}
    with pytest.raises(mdpd.Refusal, match="^scenario 1: gamma") as bad:
        mdpd.batch(request)
    assert bad.value.pointer == "/scenarios/1/gamma"
    for answer in bad.value.answer, mdpd.batch(request, check=False):
        assert answer.results[0].values == pytest.approx([4, 8])


def test_only_an_unasked_stop_raises():
    lake = EXAMPLES / "frozenlake.json"
    with pytest.raises(mdpd.Unproven, match="precision_limit") as short:
        mdpd.solve(lake, tolerance=1e-30)
    assert short.value.answer.error_bound > 1e-30
    with pytest.raises(mdpd.Unproven):
        mdpd.batch(lake, scenarios=[{}, {"tolerance": 1e-30}])
    assert not mdpd.solve(lake, tolerance=1e-30, check=False).converged
    assert mdpd.solve(lake, tolerance=0).error_bound < 1e-12
    assert mdpd.batch(lake, tolerance=0, scenarios=[{}]).results[0].error_bound < 1e-12
    assert mdpd.solve(ENDLESS, max_iterations=3).status == "iteration_limit"
    assert mdpd.batch(ENDLESS, scenarios=[{}] * 50, time_limit=0.02).status == "time_limit"


def test_stored_models_and_jobs():
    with mdpd.store(Q=Q, R=R, gamma=0.5) as model:
        assert model.info()["n_states"] == 2
        assert model.solve(rewards=2 * R).values == pytest.approx([8, 16])
        job = model.submit()
        assert job.result(at=[1]).values == pytest.approx([8])
        assert model.solve(initial_values=job).iterations == 1
        assert mdpd.submit(model, operation="simulate").result().mean == pytest.approx(4, abs=1e-4)
        job.delete()
        assert model.validate().n_states == 2
    with mdpd.store(EXAMPLES / "robot.csv", gamma=0.9) as robot:
        assert robot.submit().result(at="high").values == pytest.approx([HIGH])
        robot.delete()
    for gone in model.solve, job.result:
        with pytest.raises(mdpd.Refusal) as bad:
            gone()
        assert bad.value.status == 404


def test_the_version_is_the_program_s():
    assert re.search(r"VERSION := (.*)", (ROOT / "Makefile").read_text())[1] == mdpd.__version__
