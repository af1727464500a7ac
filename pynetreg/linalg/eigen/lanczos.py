"""The thick-restart Lanczos method (Wu and Simon 2000), and two variants that store no basis."""

from collections.abc import Callable, Iterator
from math import inf, sqrt
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array
lazy from scipy.linalg import hessenberg

from pynetreg._utils.progress import ProgressBar
from pynetreg.linalg.eigen.lanczos_recurrence import LanczosRecurrence, combine_rows, compute_norm
from pynetreg.linalg.operators import Operator

MAX_STEPS = 200_000
MAX_ANGLE = 3e-4  # caps every angle tolerance
MAX_BASIS_ENTRIES = 2**27  # a gibibyte of Lanczos vectors, unless k itself needs more


class RitzPairs(NamedTuple):
    """Eigenvalues, and their vectors as rows."""

    values: Array
    rows: Array


class RitzValue(NamedTuple):
    """An eigenvalue estimate without its vector."""

    value: float
    residual_norm: float
    converged: bool


type AngleTolerance = Callable[[RitzPairs], float]  # the angular error allowed in such pairs
type StopCondition = Callable[[int], bool]  # whether to stop at the given step number


class EarlyStopError(Exception):
    """A `StopCondition` ended the run. `run_lanczos` stores its unconverged result in ``pairs``."""

    pairs: RitzPairs


class _ConvergenceTestSchedule:
    """The step of the next convergence test, which on small graphs costs several steps."""

    def __init__(self, first_step: int, n: int) -> None:
        self.next_step = first_step
        self._n = n
        self._last_step = 0
        self._last_log_ratio = inf

    def record_failure(self, step: int, log_ratio: float, basis_size: int) -> None:
        """Set ``next_step`` from the convergence rate of the residual since the last test."""
        rate = (self._last_log_ratio - log_ratio) / (step - self._last_step)
        remaining_steps = log_ratio / rate if rate > 0 else inf
        test_cost = (20_000 + 5 * basis_size**2) / self._n  # in steps
        delay = min(0.6 * remaining_steps, 2 + step / 3, sqrt(step * test_cost))
        self.next_step = step + 1 + int(delay)
        self._last_step = step
        self._last_log_ratio = log_ratio


def _iterate_steps() -> Iterator[int]:
    """Yield the step numbers under a progress bar, and raise ValueError after MAX_STEPS."""
    yield from ProgressBar(iter(range(1, MAX_STEPS + 1)), desc="Eigenvectors")
    raise ValueError(
        f"The eigenvectors did not converge in {MAX_STEPS:,} Lanczos steps: the leading "
        "eigenvalues are nearly tied, as in a long chain or grid, and cannot be separated."
    )


def _never_stop(step: int) -> bool:
    """Return False at every step: the default `StopCondition`."""
    return False


def run_lanczos(
    operator: Operator,
    start_vector: Array,
    k: int,
    tol: float,
    locked: RitzPairs | None = None,
    angle_tolerance: AngleTolerance | None = None,
    should_stop: StopCondition = _never_stop,
) -> RitzPairs:
    """Return the k largest Ritz pairs from ``start_vector``, orthogonal to ``locked``.

    A repeated eigenvalue appears once, and fewer than k pairs are returned if ``start_vector`` lies
    in a smaller invariant subspace. With an ``angle_tolerance``, the run stops before the relative
    residual reaches ``tol`` if the vectors are within that angle.
    """
    n = len(start_vector)
    locked = locked or RitzPairs(np.empty(0), np.empty((0, n)))
    dimension = n - len(locked.values)
    basis_size = min(dimension, 2 * k + max(24, min(120, MAX_BASIS_ENTRIES // n)))
    restart_size = k + (basis_size - k) // 4
    basis = np.empty((basis_size + 1, n))
    orthogonality_tol = 1e-9 if angle_tolerance else min(max(tol, 1e-13), 1e-8)
    # A single pair converges before the loss of orthogonality affects it (Paige 1980).
    skips_reorthogonalization = k == 1 and n == dimension > basis_size and tol >= 1e-10
    recurrence = LanczosRecurrence(
        operator, locked, inf if skips_reorthogonalization else orthogonality_tol
    )
    recurrence.write_first_vector(start_vector, basis[0])
    schedule = _ConvergenceTestSchedule(2 * k + 4, n)
    angle = MAX_ANGLE if angle_tolerance else 0.0

    def build_ritz_pairs(values: Array, vectors: Array) -> RitzPairs:
        rows = combine_rows(vectors.T, basis[: len(vectors)])
        return RitzPairs(
            values, rows / compute_norm(rows[0]) if skips_reorthogonalization else rows
        )

    for step in _iterate_steps():
        j = len(recurrence.alpha)
        recurrence.write_next_vector(basis[max(j - 1, 0)], basis[j], basis[j + 1], basis[: j + 1])
        is_basis_full = j + 1 == basis_size
        is_last_step = should_stop(step)
        if (
            step < schedule.next_step
            and not (is_basis_full or is_last_step)
            and recurrence.beta[-1]
        ):
            continue
        # The convergence test, the eigengap and the restart share one tridiagonal solve.
        pair_count = restart_size if is_basis_full else k + 1 if angle_tolerance else k
        all_values, all_vectors = recurrence.solve_tridiagonal(pair_count)
        values, vectors = all_values[:k], all_vectors[:, :k]
        # A vector's angle to the true subspace is its residual divided by that gap (Davis and
        # Kahan).
        gaps = values - all_values[: k + 1][-1]
        log_ratio = recurrence.compute_log_residual_ratio(values, vectors, tol, angle * gaps)
        if log_ratio < 0 or j + 1 == dimension:
            pairs = build_ritz_pairs(values, vectors)
            if not angle_tolerance:
                return pairs
            angle = min(angle_tolerance(pairs), MAX_ANGLE)
            if angle < 10 * orthogonality_tol:  # below the accuracy attainable with this basis
                return run_lanczos(operator, pairs.rows.sum(axis=0), k, tol, locked)
            if (
                j + 1 == dimension
                or recurrence.compute_log_residual_ratio(values, vectors, tol, angle * gaps) < 0
            ):
                return pairs
            angle /= 2
        if is_last_step:
            break
        schedule.record_failure(step, log_ratio, j + 1)
        if is_basis_full and recurrence.orthogonality_tol == inf:
            # A thick restart needs an orthogonal basis, so start again from the Ritz vector.
            recurrence = LanczosRecurrence(operator, locked, orthogonality_tol)
            recurrence.write_first_vector(combine_rows(vectors.T, basis[:-1])[0], basis[0])
        elif is_basis_full:
            _apply_thick_restart(recurrence, basis, all_values, all_vectors)
    error = EarlyStopError()
    error.pairs = build_ritz_pairs(values, vectors)
    raise error


def _apply_thick_restart(
    recurrence: LanczosRecurrence, basis: Array, values: Array, vectors: Array
) -> None:
    """Truncate ``basis`` to the Ritz ``vectors``, rotated so that T is tridiagonal again."""
    pair_count = len(values)
    arrowhead = np.diag([0, *values])
    arrowhead[0, 1:] = arrowhead[1:, 0] = recurrence.beta[-1] * vectors[-1]
    T, rotation = hessenberg(arrowhead, calc_q=True)
    basis[:pair_count] = combine_rows((vectors @ rotation[1:, :0:-1]).T, basis[:-1])
    basis[pair_count] = basis[-1]
    recurrence.alpha = np.diag(T)[:0:-1].tolist()
    recurrence.beta = np.diag(T, -1)[::-1].tolist()
    recurrence.reset_sketch(basis[:pair_count])


def _iterate_without_basis(
    operator: Operator, start_vector: Array, locked: RitzPairs, orthogonality_tol: float
) -> Iterator[LanczosRecurrence]:
    """Yield the recurrence after each step, storing only the last three Lanczos vectors."""
    recurrence = LanczosRecurrence(operator, locked, orthogonality_tol)
    previous_vector, current_vector, next_vector = np.zeros((3, len(start_vector)))
    recurrence.write_first_vector(start_vector, current_vector)
    for _ in _iterate_steps():
        recurrence.write_next_vector(previous_vector, current_vector, next_vector, None)
        yield recurrence
        previous_vector, current_vector, next_vector = current_vector, next_vector, previous_vector


def compute_largest_eigenvalue(
    operator: Operator,
    start_vector: Array,
    tol: float,
    locked: RitzPairs | None = None,
    should_stop: StopCondition = _never_stop,
) -> RitzValue:
    """Return the largest Ritz value whose vector is orthogonal to the ``locked`` ones."""
    n = len(start_vector)
    locked = locked or RitzPairs(np.empty(0), np.empty((0, n)))
    schedule = _ConvergenceTestSchedule(6, n)
    steps = _iterate_without_basis(operator, start_vector, locked, 1e-7)
    for step, recurrence in enumerate(steps, 1):
        is_last_step = should_stop(step)
        if step >= schedule.next_step or is_last_step or not recurrence.beta[-1]:
            values, vectors = recurrence.solve_tridiagonal(1)
            log_ratio = recurrence.compute_log_residual_ratio(values, vectors, tol)
            if log_ratio < 0 or is_last_step:
                break
            schedule.record_failure(step, log_ratio, step)
    residual_norm = float(abs(recurrence.beta[-1] * vectors[-1, 0]))
    return RitzValue(float(values[0]), residual_norm, converged=log_ratio < 0)


def has_eigenvalue_above(
    operator: Operator,
    start_vector: Array,
    locked: RitzPairs,
    threshold: float,
    should_stop: StopCondition = _never_stop,
) -> bool:
    """Return whether an eigenvalue of at least ``threshold`` remains after deflating ``locked``.

    With p_j the Lanczos polynomials, its eigenvectors account for at most 1 / Σ p_j(threshold)² of
    the squared norm of the random ``start_vector``. The expected fraction is about 1 / n, and under
    1e-8 / n with a probability of 1e-4.
    """
    previous_p = 0.0
    p = 1.0
    sum_of_squares = 1.0
    for step, recurrence in enumerate(
        _iterate_without_basis(operator, start_vector, locked, 1e-4), 1
    ):
        beta = recurrence.beta[-1]
        previous_beta = recurrence.beta[-2] if len(recurrence.beta) > 1 else 0.0
        scaled_p = (threshold - recurrence.alpha[-1]) * p - previous_beta * previous_p
        if (
            scaled_p <= 0
            or scaled_p > sqrt(max(1e8 * len(start_vector) - sum_of_squares, 0)) * beta
        ):
            break
        if should_stop(step):
            raise EarlyStopError
        previous_p = p
        p = scaled_p / beta
        sum_of_squares += p * p
    return scaled_p <= 0  # a change of sign: a Ritz value exceeds the threshold
