"""The deviances of nested generalised linear models, by the chord method (Kelley 1995).

A step of IRLS factorises the information matrix, in O(n p²). But that matrix changes little when
one term is added, and the leading block of its triangular factor belongs to the leading columns. So
consecutive models share one factor, and a step takes O(n p).
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import lapack

from pynetreg.regression.estimators.irls import DEVIANCE_TOLERANCE, IRLSSolver, Iterate

MAX_CHORD_STEPS = 25
MAX_CONTRACTION = 0.05  # of the squared step length; slower convergence refactorises
MIN_BOUNDARY_DISTANCE = 1e-6  # of the means from which IRLS is warm-started


class NestedModelSolver:
    """Fits of the leading columns of ``W``. Step lengths are relative to ``dispersion``."""

    def __init__(self, solver: IRLSSolver, W: np.ndarray, dispersion: float) -> None:
        self.solver = solver
        self.W = W
        self.tolerance = DEVIANCE_TOLERANCE * dispersion
        self.R: np.ndarray | None = None  # R'R is the information matrix of a recent fit

    def iterate_deviances(self, column_counts: Sequence[int]) -> Iterator[float]:
        """Yield the deviance for each of the ascending ``column_counts``."""
        # The chord method has no line search, which a maximum at a bound of the predictor needs.
        uses_chord_method = not (
            self.solver.design.fixed_effects or self.solver.family.has_bounded_predictor
        )
        fit = None
        for column_count in column_counts:
            W = self.W[:, :column_count]
            chord_fit = None
            if uses_chord_method and fit is not None and column_count:
                chord_fit = self._run_chord_method(W, fit.params)
            fit = chord_fit or self.solver.minimize_deviance(W, _get_interior_mean(fit))
            yield fit.deviance

    @np.errstate(all="ignore")
    def _run_chord_method(self, W: np.ndarray, initial_params: np.ndarray) -> Iterate | None:
        """Fit ``W`` from a smaller model's parameters. Return None unless every step contracts."""
        solver = self.solver
        column_count = W.shape[1]
        params = np.zeros(column_count)
        params[: len(initial_params)] = initial_params
        previous_squared_length = np.inf
        for _ in range(MAX_CHORD_STEPS):
            mean = solver.family.compute_mean(W @ params + solver.offset)
            if self.R is None:
                self.R = solver.factorize_information(self.W, mean)
                if self.R is None:
                    return None
            R = self.R[:column_count, :column_count]
            effects = lapack.dtrtrs(R, solver.compute_score_residuals(mean) @ W, trans=1)[0]
            squared_length = effects @ effects
            if squared_length < self.tolerance:
                deviance = solver.family.compute_deviance(solver.y, mean, solver.weights)
                return Iterate(params, [], mean, deviance)
            if not squared_length < MAX_CONTRACTION * previous_squared_length:
                self.R = None
            if not squared_length < previous_squared_length:
                return None
            params += lapack.dtrtrs(R, effects)[0]
            previous_squared_length = squared_length
        return None


def _get_interior_mean(fit: Iterate | None) -> np.ndarray | None:
    """Return the means of ``fit`` as a warm start, or None if some are at the boundary."""
    if fit is None or fit.mean.min() <= MIN_BOUNDARY_DISTANCE or np.isclose(fit.mean.max(), 1):
        return None
    return fit.mean
