"""The largest eigenvalue of a symmetric matrix, by Lanczos or by shift-invert Lanczos.

Lanczos needs about 1 / √gap steps, which on a path or a ring is O(n). Such networks have sparse LU
factors, and with a shift s just above λ₁, the top eigenvalues of (I - B / s)⁻¹ are well separated.
"""

from functools import cached_property, partial

import numpy as np
import scipy.sparse as sp

from pynetreg.linalg.eigen.lanczos import (
    EarlyStopError,
    RitzPairs,
    compute_largest_eigenvalue,
    has_eigenvalue_above,
    run_lanczos,
)
from pynetreg.linalg.operators import FunctionOperator
from pynetreg.linalg.perron.errors import ILL_CONDITIONED_MESSAGE
from pynetreg.linalg.sparse_lu import estimate_factorization_cost, factorize_identity_minus
from pynetreg.linalg.supra_adjacency import SupraAdjacency

MIN_DIRECT_STEPS = 200  # before the cost of factorising is estimated, which itself takes about 30
RESTARTED_STEP_COST = 2  # of a step that stores and restarts the basis, in plain Lanczos steps
MAX_STEPS_PER_SHIFT = 30  # solves, which cost about as much as new factors
MAX_SHIFT_COUNT = 20
MIN_SHIFT_MARGIN = 1e-10  # relative to λ₁: far above rounding error, and below the tie tolerance
INVERSE_TOLERANCE = 1e-13


class TopEigensolver:
    """Lanczos on a symmetric B, which switches to shift-invert once that is cheaper."""

    def __init__(self, B: SupraAdjacency) -> None:
        self.B = B
        self._inverse: FunctionOperator | None = None  # (I - B / shift)⁻¹
        self._shift = np.inf

    @property
    def is_inverted(self) -> bool:
        """Whether the solver has switched to shift-invert mode."""
        return self._inverse is not None

    def compute_pair(self, start_vector: np.ndarray, tol: float) -> RitzPairs:
        """Return the largest eigenpair in the Krylov space of ``start_vector``."""
        should_stop = partial(self._should_invert, step_cost=RESTARTED_STEP_COST)
        try:
            return run_lanczos(self.B, start_vector, 1, tol, should_stop=should_stop)
        except EarlyStopError as error:
            estimate = error.pairs
        return self._refine_by_inversion(estimate)

    def compute_value(self, start_vector: np.ndarray, tol: float) -> float:
        """Return the eigenvalue of `compute_pair`, without the cost of a stored Lanczos basis."""
        estimate = compute_largest_eigenvalue(
            self.B, start_vector, tol, should_stop=self._should_invert
        )
        if estimate.converged:
            return estimate.value
        pair = self._run_shift_invert(start_vector, estimate.value, estimate.residual_norm)
        return float(pair.values[0])

    def has_second_eigenvalue_above(self, top_pair: RitzPairs, threshold: float) -> bool:
        """Return whether B, deflated by ``top_pair``, has an eigenvalue ≥ ``threshold``."""
        start_vector = np.random.default_rng(1).random(self.B.size) - 0.5
        if self._inverse is None:
            try:
                return has_eigenvalue_above(
                    self.B, start_vector, top_pair, threshold, self._should_invert
                )
            except EarlyStopError:
                top_pair = self._refine_by_inversion(top_pair)
        assert self._inverse is not None
        inverted_pair = RitzPairs(self._shift / (self._shift - top_pair.values), top_pair.rows)
        inverted_threshold = self._shift / (self._shift - threshold)
        return has_eigenvalue_above(self._inverse, start_vector, inverted_pair, inverted_threshold)

    @cached_property
    def _matrix(self) -> sp.csr_array:
        """B as a stored CSR matrix."""
        return self.B.tocsr()

    @cached_property
    def _factorization_cost(self) -> float:
        """The estimated cost of an LU factorisation, in Lanczos steps."""
        return estimate_factorization_cost(self._matrix)

    def _should_invert(self, step: int, step_cost: float = 1) -> bool:
        """Return whether the steps have cost as much as factorising. Shifting requires B ≥ 0."""
        if not self.B.nonnegative or step < MIN_DIRECT_STEPS:
            return False
        return step * step_cost >= self._factorization_cost

    def _refine_by_inversion(self, estimate: RitzPairs) -> RitzPairs:
        """Refine ``estimate`` by shift-invert Lanczos."""
        eigenvalue = estimate.values[0]
        u = estimate.rows[0]
        residual_norm = float(np.linalg.norm(self.B @ u - eigenvalue * u))
        return self._run_shift_invert(u, eigenvalue, residual_norm)

    def _run_shift_invert(self, u: np.ndarray, eigenvalue: float, margin: float) -> RitzPairs:
        """Run from ``u`` and the shift ``eigenvalue + margin``, which is updated after each run."""
        for _ in range(MAX_SHIFT_COUNT):
            inverse = self._build_shifted_inverse(eigenvalue, margin)
            try:
                pair = run_lanczos(
                    inverse,
                    u,
                    1,
                    INVERSE_TOLERANCE,
                    should_stop=lambda step: step == MAX_STEPS_PER_SHIFT,
                )
            except EarlyStopError as error:
                inverted_value = error.pairs.values[0]
                u = error.pairs.rows[0]
                residual = np.linalg.norm(inverse @ u - inverted_value * u)
                eigenvalue = self._shift - self._shift / inverted_value
                margin = (self._shift - eigenvalue) * residual / (inverted_value + residual)
            else:
                return RitzPairs(self._shift - self._shift / pair.values, pair.rows)
        raise ValueError(ILL_CONDITIONED_MESSAGE)

    def _build_shifted_inverse(self, lower_bound: float, margin: float) -> FunctionOperator:
        """Set and return (I - B / shift)⁻¹, for a shift > λ₁ near ``lower_bound + margin``."""
        ones = np.ones(self.B.size)
        upper_bound = (self.B @ ones).max()
        while True:
            self._shift = min(lower_bound + margin, upper_bound) * (1 + MIN_SHIFT_MARGIN)
            factors = factorize_identity_minus(self._matrix / self._shift, symmetric=True)
            # The inverse has positive row sums if and only if the shift exceeds λ₁.
            if factors and factors.solve(ones).min() > 0:
                self._inverse = FunctionOperator(factors.solve, self.B.size)
                return self._inverse
            if self._shift > upper_bound:
                raise ValueError(ILL_CONDITIONED_MESSAGE)
            margin = 10 * (self._shift - lower_bound)
