"""Paths, rings and grids: known answers, in a number of products that doesn't grow with n."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.linalg import eigh_tridiagonal

from pynetreg.linalg.csr import CSRMatrix
from pynetreg.linalg.perron.solver import compute_leading_vector, compute_top_eigenvalue
from pynetreg.linalg.supra_adjacency import SupraAdjacency
from tests.generators import make_lag_network, make_path_graph


class CountingMatrix(SupraAdjacency):
    """Uniformly coupled layers that count their products."""

    def __init__(self, *layers):
        super().__init__([CSRMatrix(A) for A in layers], 1 - np.eye(len(layers)))
        self.product_count = 0

    def __matmul__(self, x):
        self.product_count += 1
        return super().__matmul__(x)


@pytest.mark.parametrize("n", [500, 20_000])
@pytest.mark.parametrize("L", [1, 2])
def test_leading_vector_converges_on_path_graph(n, L):
    B = CountingMatrix(*[make_path_graph(n)] * L)
    eigenvalue, u, _ = compute_leading_vector(B)
    assert B.product_count < 400
    expected = np.tile(np.sin(np.pi * np.arange(1, n + 1) / (n + 1)), L)
    assert eigenvalue == pytest.approx(2 * np.cos(np.pi / (n + 1)) + L - 1, rel=1e-14)
    assert_allclose(u, expected / np.linalg.norm(expected), rtol=1e-7)
    assert compute_top_eigenvalue(B) == pytest.approx(eigenvalue, rel=1e-14)


def test_leading_vector_converges_on_ring_graph():
    n = 20_000
    B = CountingMatrix(sp.diags_array([1.0] * 4, offsets=[1, -1, n - 1, 1 - n], shape=(n, n)))
    assert_allclose(compute_leading_vector(B).vector, n**-0.5, rtol=1e-7)
    assert B.product_count < 400


@pytest.mark.parametrize("seed", range(5))
def test_leading_vector_matches_eigh_on_perturbed_path(seed):
    weights = np.random.default_rng(seed).uniform(0.999, 1.001, 2999)
    values, vectors = eigh_tridiagonal(
        np.zeros(3000), weights, select="i", select_range=(2999, 2999)
    )
    B = CountingMatrix(sp.diags_array([weights, weights], offsets=[1, -1]))
    eigenvalue, u, _ = compute_leading_vector(B)
    assert eigenvalue == pytest.approx(values[0], rel=1e-13)
    assert_allclose(u, np.abs(vectors[:, 0]), atol=1e-9)


def test_two_equal_paths_are_tied():
    B = CountingMatrix(sp.block_diag([make_path_graph(3000)] * 2))
    with pytest.raises(ValueError, match="tied"):
        compute_leading_vector(B)
    assert compute_top_eigenvalue(B) == pytest.approx(2 * np.cos(np.pi / 3001), rel=1e-14)


def test_longer_path_is_leading_component():
    B = CountingMatrix(sp.block_diag([make_path_graph(1000), make_path_graph(1001)]))
    _, u, is_outside_support = compute_leading_vector(B)
    assert is_outside_support.tolist() == (u == 0).tolist() == [True] * 1000 + [False] * 1001


@pytest.mark.parametrize("kind", ["undirected", "weighted", "signed"])
def test_top_eigenvalue_matches_eigvalsh(kind):
    for n in range(4, 120, 3):
        A = make_lag_network(kind, n, seed=n)
        expected = np.linalg.eigvalsh(A.toarray())[-1]
        assert compute_top_eigenvalue(CountingMatrix(A)) == pytest.approx(expected, rel=1e-13)
