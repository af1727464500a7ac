"""Krylov solvers of x = b + B diag(weights) x. Their error is relative to the largest entry."""

from functools import partial

import numpy as np
from numba import uint64
lazy from scipy.sparse.linalg import LinearOperator, bicgstab

from pynetreg._utils.parallel import compile_vector_kernel, map_chunks
from pynetreg.linalg.operators import Operator

MIN_RELATIVE_RESIDUAL = 1e-16  # below this, a further step changes no large entry


@np.errstate(all="ignore")
def solve_bicgstab(
    B: Operator,
    weights: np.ndarray | float,
    b: np.ndarray,
    start: np.ndarray,
    tol: float,
    max_steps: int,
) -> np.ndarray | None:
    """Return x with a residual of ``tol`` times the norm of b, or None after ``max_steps``."""
    scale = np.abs(b).max() or 1.0
    system = LinearOperator((len(b), len(b)), lambda x: x - B @ (weights * x), dtype=float)
    x = bicgstab(system, b / scale, start / scale, rtol=tol, maxiter=max_steps)[0]
    # The solver's own residual is updated by a recurrence, and can drift from the true one.
    converged = np.linalg.norm(system @ x - b / scale) <= 100 * tol * np.linalg.norm(x) < np.inf
    return scale * x if converged else None


@np.errstate(all="ignore")
def solve_conjugate_gradient(
    B: Operator, weights: np.ndarray | float, b: np.ndarray, tol: float, max_steps: int
) -> np.ndarray | None:
    """Return x for a symmetric B and nonnegative weights, or None after ``max_steps``.

    The system is self-adjoint in the inner product that ``weights`` define. Unlike SciPy's
    ``cg``, this stops when each entry's residual is at most ``tol`` times that entry, or the
    residual norm reaches rounding error. It also updates its vectors in two passes, on several
    threads.
    """
    n = len(b)
    scale = np.abs(b).max() or 1.0
    weights = np.full(n, weights, dtype=float)
    x = b / scale
    residual = B @ (weights * x)
    direction = residual.copy()
    weighted_direction = weights * direction
    squared_norm = residual @ weighted_direction
    squared_floor = MIN_RELATIVE_RESIDUAL**2 * squared_norm
    direction_square = squared_norm
    vectors = (weights, residual, direction)

    # Rejects most steps without a pass over all entries.
    sampled_rows = slice(None, None, 1 + n // 1000)
    for _ in range(max_steps):
        if squared_norm <= squared_floor or all(
            (np.abs(residual[rows]) <= tol * np.abs(x[rows])).all()
            for rows in (sampled_rows, slice(None))
        ):
            return scale * x
        product = B @ weighted_direction
        step_size = squared_norm / (direction_square - weighted_direction @ product)
        if not 0 < step_size < np.inf:
            break
        previous_squared_norm = squared_norm
        update_solution = partial(_update_solution, *vectors, product, x, step_size)
        squared_norm = sum(map_chunks(update_solution, n, 3 * n))
        momentum = squared_norm / previous_squared_norm
        update_direction = partial(_update_direction, *vectors, weighted_direction, momentum)
        direction_square = sum(map_chunks(update_direction, n, 2 * n))
    return None


@compile_vector_kernel
def _update_solution(
    weights: np.ndarray,
    residual: np.ndarray,
    direction: np.ndarray,
    product: np.ndarray,
    x: np.ndarray,
    step_size: float,
    start: int,
    stop: int,
) -> float:
    """Move ``x`` along ``direction``, update ``residual``, and return its weighted square."""
    squared_norm = 0.0
    for i in range(uint64(start), uint64(stop)):
        x[i] += step_size * direction[i]
        residual[i] -= step_size * (direction[i] - product[i])
        squared_norm += weights[i] * residual[i] * residual[i]
    return squared_norm


@compile_vector_kernel
def _update_direction(
    weights: np.ndarray,
    residual: np.ndarray,
    direction: np.ndarray,
    weighted_direction: np.ndarray,
    momentum: float,
    start: int,
    stop: int,
) -> float:
    """Set the next search direction, and return its weighted square."""
    squared_norm = 0.0
    for i in range(uint64(start), uint64(stop)):
        direction[i] = residual[i] + momentum * direction[i]
        weighted_direction[i] = weights[i] * direction[i]
        squared_norm += weighted_direction[i] * direction[i]
    return squared_norm
