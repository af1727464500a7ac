"""The leading eigenpairs of a symmetric operator, repeated eigenvalues included."""

from typing import NamedTuple

import numpy as np

from pynetreg.linalg.eigen.lanczos import (
    AngleTolerance,
    RitzPairs,
    compute_largest_eigenvalue,
    has_eigenvalue_above,
    run_lanczos,
)
from pynetreg.linalg.operators import Operator

TIE_TOLERANCE = 1e-9  # eigenvalues within this relative distance count as equal


class Eigenpairs(NamedTuple):
    """Leading eigenvalues and their vectors."""

    values: np.ndarray  # descending
    vectors: np.ndarray  # n x k
    tied: bool  # the next eigenvalue equals the last, so the subspace is not unique


def get_residual_tolerance(n: int) -> float:
    """Return the relative residual tolerance: near machine precision for n ≤ 20,000, to match R."""
    return 1e-13 if n <= 20_000 else 1e-10


def compute_tie_margin(values: np.ndarray) -> float:
    """Return the distance from the last of ``values`` within which an eigenvalue equals it."""
    return float(TIE_TOLERANCE * abs(values[-1]) + 1e-14 * np.abs(values).max()) + 1e-300


def compute_leading_eigenpairs(
    operator: Operator,
    k: int,
    *,
    tol: float | None = None,
    angle_tolerance: AngleTolerance | None = None,
) -> Eigenpairs:
    """Return the k algebraically largest eigenpairs.

    One Lanczos run finds a single copy of each eigenvalue, so deflated runs search for further
    copies until none remains above the k-th. The start vectors are seeded: the result depends on
    the operator alone. ``angle_tolerance`` is used only if no eigenvalue is repeated.
    """
    n = operator.shape[0]
    tol = get_residual_tolerance(n) if tol is None else tol
    rng = np.random.default_rng(0)
    pairs = run_lanczos(operator, rng.random(n) - 0.5, k, tol, angle_tolerance=angle_tolerance)
    tied = False
    for _ in range(2 * k + 2):  # each run but the last adds a pair to the result
        if len(pairs.values) == n:
            break
        is_complete = len(pairs.values) == k
        smallest_value = pairs.values[-1]
        margin = compute_tie_margin(pairs.values)
        if is_complete and not has_eigenvalue_above(
            operator, rng.random(n) - 0.5, pairs, smallest_value - margin
        ):
            break
        if angle_tolerance:
            return compute_leading_eigenpairs(operator, k, tol=tol)
        new_pairs = run_lanczos(operator, rng.random(n) - 0.5, k, tol, pairs)
        if is_complete and new_pairs.values[0] <= smallest_value + margin:
            tied = new_pairs.values[0] >= smallest_value - margin
            break
        values = np.append(pairs.values, new_pairs.values)
        order = np.argsort(-values, kind="stable")[:k]
        pairs = RitzPairs(values[order], np.vstack([pairs.rows, new_pairs.rows])[order])
    return Eigenpairs(pairs.values, pairs.rows.T, bool(tied))


def compute_next_eigenvalue(
    operator: Operator, values: np.ndarray, vectors: np.ndarray, tol: float = 1e-7
) -> float:
    """Return the largest eigenvalue after the given leading pairs. Its error is about tol²."""
    start_vector = np.random.default_rng(1).random(len(vectors)) - 0.5
    locked = RitzPairs(values, np.ascontiguousarray(vectors.T))
    return compute_largest_eigenvalue(operator, start_vector, tol, locked).value
