"""Measures as NumPy arrays: beside dense and sparse probabilities, and in an npz file."""

import mdpd
import numpy as np
import scipy.sparse as sp


def test_every_way_gives_the_policys_own_values(tmp_path):
    draw = np.random.default_rng(0)
    moves = draw.dirichlet(np.ones(5), (2, 5))
    amounts = {"gain": draw.random((5, 2)), "toll": draw.random((2, 5, 5))}
    file = tmp_path / "model.npz"
    np.savez(file, P=moves, **{f"amounts.{name}": array for name, array in amounts.items()})
    for model in (
        {"P": moves, "amounts": amounts},
        {"P": list(map(sp.csr_matrix, moves)), "amounts": amounts},
        {"model": file},
    ):
        weights = {"gain": 1, "toll": -1}
        answer = mdpd.solve(**model, weights=weights, gamma=0.9, include="measures")
        taken = answer.policy, np.arange(5)
        paid = np.stack([amounts["gain"].T[taken], (moves * amounts["toll"]).sum(2)[taken]], 1)
        gain, toll = np.linalg.solve(np.eye(5) - 0.9 * moves[taken], paid).T
        found = answer.measures.gain, answer.measures.toll, answer.values
        np.testing.assert_allclose(found, [gain, toll, gain - toll], atol=1e-8)
