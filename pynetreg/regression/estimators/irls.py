"""Iteratively reweighted least squares (Fisher scoring) with step halving."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space

from pynetreg.regression.design.design import Design
from pynetreg.regression.estimators.absorption import FixedEffectsAbsorber, sum_level_effects
from pynetreg.regression.estimators.families import Family
from pynetreg.regression.estimators.least_squares import (
    ALIASING_TOLERANCE,
    LeastSquaresSolution,
    solve_least_squares,
)
from pynetreg.regression.estimators.projection import RowTransform, check_not_all_absorbed

MAX_ITERATIONS = 200
MAX_STEP_HALVINGS = 40
GLM_ALIASING_TOLERANCE = 1e-11  # that of R's glm, which is stricter than lm's
# Squared lengths of a step, in standard errors.
CONVERGENCE_TOLERANCE = 1e-15
DEVIANCE_TOLERANCE = 1e-11  # suffices for a fit of which only the deviance is used
STAGNATION_TOLERANCE = 1e-8  # below this, a non-decreasing step length is rounding error
SEPARATION_CHECK_TOLERANCE = 1e-9
MAX_OVERSHOOT = 1.5  # a larger overshoot ratio reduces the next step size
BOUNDARY_TOLERANCE = 1e-8  # a fitted mean within this distance of 0 or 1 is at the boundary


class Iterate(NamedTuple):
    """Parameters, with the means and the deviance that they give."""

    params: np.ndarray
    level_effects: list[np.ndarray]
    mean: np.ndarray
    deviance: float


class ScoringStep(NamedTuple):
    """One weighted regression of the working response."""

    solution: LeastSquaresSolution
    level_effects: list[np.ndarray]
    transform: RowTransform
    absorbed_sum_of_squares: float  # the part of the working response that fixed effects fit


class IRLSResult(NamedTuple):
    """The maximum of the likelihood, on the columns that are not aliased."""

    kept: np.ndarray
    iterate: Iterate
    last_step: ScoringStep
    iteration_count: int
    converged: bool
    is_separated: np.ndarray  # for each coefficient, whether its estimate is infinite


class IRLSSolver:
    """IRLS for any matrix W, with the response, weights, offset and fixed effects of a design."""

    def __init__(self, design: Design, family: Family) -> None:
        self.design = design
        self.family = family
        self.y = design.y
        self.weights = design.weights_or_ones
        self.offset = design.offset_or_zeros

    def maximize_likelihood(
        self,
        W: np.ndarray,
        initial_mean: np.ndarray | None = None,
        tolerance: float = CONVERGENCE_TOLERANCE,
    ) -> IRLSResult:
        """Run IRLS from ``initial_mean``, or from R's starting values if it is None."""
        mean = initial_mean
        if mean is None:
            mean = self.family.compute_initial_mean(self.y, self.weights)
        # Absorption is iterative, so it needs a looser aliasing tolerance than glm's.
        aliasing_tolerance = (
            ALIASING_TOLERANCE if self.design.fixed_effects else GLM_ALIASING_TOLERANCE
        )
        first_step = self._compute_step(
            W, mean, self.family.apply_link(mean) - self.offset, aliasing_tolerance
        )
        kept = first_step.solution.kept
        W = W if len(kept) == W.shape[1] else W[:, kept]
        iterate = self._find_valid_start(W, first_step)

        step = first_step
        is_separated = np.zeros(len(kept), bool)
        previous_squared_length = np.inf
        previous_change = np.zeros(len(kept))
        converged = False
        iteration_count = 0
        while iteration_count < MAX_ITERATIONS:
            iteration_count += 1
            candidate = self._compute_step(W, iterate.mean, 0.0, 0.0)
            if len(candidate.solution.kept) < len(kept):
                break
            initial_step_size = _choose_step_size(
                step.solution, candidate.solution, previous_change
            )
            step = candidate
            squared_length = self._compute_squared_length(step, iterate.params)
            if squared_length < SEPARATION_CHECK_TOLERANCE:
                is_separated = self._find_separated_params(W, iterate.mean, first_step)
            has_stagnated = previous_squared_length <= squared_length < STAGNATION_TOLERANCE
            converged = bool(squared_length < tolerance or has_stagnated or is_separated.any())
            if converged:
                break
            next_iterate = self._search_line(W, iterate, step, initial_step_size)
            if next_iterate is None:
                break
            previous_change = next_iterate.params - iterate.params
            iterate = next_iterate
            previous_squared_length = squared_length
        if not converged:
            is_separated = self._find_separated_params(W, iterate.mean, first_step)
        return IRLSResult(kept, iterate, step, iteration_count, converged, is_separated)

    def minimize_deviance(self, W: np.ndarray, initial_mean: np.ndarray | None = None) -> Iterate:
        """Fit ``W``, which may have no columns, to a tolerance that suffices for the deviance."""
        if W.size or self.design.fixed_effects:
            return self.maximize_likelihood(W, initial_mean, DEVIANCE_TOLERANCE).iterate
        return self._evaluate_params(W, np.empty(0), [])

    def compute_score_residuals(self, mean: np.ndarray) -> np.ndarray:
        """Compute the log-likelihood's derivative with respect to each row's linear predictor."""
        variance = self.family.distribution.variance(mean)
        derivative = self.family.compute_link_derivative(mean)
        return self.weights * (self.y - mean) / (variance * derivative)

    def factorize_information(self, W: np.ndarray, mean: np.ndarray) -> np.ndarray | None:
        """Return R such that R'R is the Fisher information at ``mean``, or None if singular."""
        if not np.isfinite(mean).all():
            return None
        solution = self._compute_step(W, mean, 0.0, GLM_ALIASING_TOLERANCE).solution
        return solution.R if len(solution.kept) == W.shape[1] else None

    def _compute_step(
        self, W: np.ndarray, mean: np.ndarray, predictor: np.ndarray | float, tolerance: float
    ) -> ScoringStep:
        """Regress ``predictor`` plus the working residuals on W, with the working weights."""
        derivative = self.family.compute_link_derivative(mean)
        sqrt_weights = np.sqrt(self.weights / self.family.distribution.variance(mean)) / np.abs(
            derivative
        )
        Wz = np.empty((len(mean), W.shape[1] + 1), order="F")
        np.multiply(W, sqrt_weights[:, None], out=Wz[:, :-1])
        Wz[:, -1] = sqrt_weights * (predictor + (self.y - mean) * derivative)
        transform = RowTransform.from_design(self.design, sqrt_weights)
        if transform.absorber is None:
            return ScoringStep(solve_least_squares(Wz, tolerance), [], transform, 0.0)

        within = transform.absorb_effects(Wz)
        if W.shape[1]:
            check_not_all_absorbed(self.design, within[:, :-1])
            solution = solve_least_squares(within, tolerance)
        else:
            empty = np.empty(0)
            norm = float(np.linalg.norm(within))
            R = np.empty((0, 0))
            solution = LeastSquaresSolution(empty.astype(int), empty, R, R, empty, norm)
        partial_residuals = Wz[:, -1] - Wz[:, solution.kept] @ solution.params
        level_effects = transform.absorber.compute_level_effects(partial_residuals)
        absorbed = Wz[:, -1] - within[:, -1]
        return ScoringStep(solution, level_effects, transform, absorbed @ absorbed)

    def _compute_squared_length(self, step: ScoringStep, params: np.ndarray) -> float:
        """Compute the squared step length in standard errors, with a floor on the dispersion."""
        solution = step.solution
        # The floor prevents division by 0 in an exact or separated fit.
        min_dispersion = 1e-12 * np.sum((solution.R @ params) ** 2)
        if self.family.response_bounds:
            min_dispersion = min(1, self.weights.mean()) * min(1, self.y.mean() or 1)
        dispersion = max(solution.residual_norm**2 / len(self.y), min_dispersion) or 1
        return (solution.effects @ solution.effects + step.absorbed_sum_of_squares) / dispersion

    def _evaluate_params(
        self, W: np.ndarray, params: np.ndarray, level_effects: list[np.ndarray]
    ) -> Iterate:
        """Compute the means and the deviance, which is NaN where a mean is invalid."""
        absorbed = sum_level_effects(self.design.fixed_effects, level_effects)
        mean = self.family.compute_mean(W @ params + self.offset + absorbed)
        with np.errstate(all="ignore"):
            deviance = self.family.compute_deviance(self.y, mean, self.weights)
        return Iterate(params, level_effects, mean, deviance)

    def _find_valid_start(self, W: np.ndarray, first_step: ScoringStep) -> Iterate:
        """Return the first iterate, or that of a constant mean if its deviance is not finite."""
        initial_iterate = self._evaluate_params(
            W, first_step.solution.params, first_step.level_effects
        )
        if np.isfinite(initial_iterate.deviance):
            return initial_iterate
        mean = self.family.compute_initial_mean(self.y, self.weights).mean(keepdims=True)
        target = self.family.apply_link(mean) - self.offset
        if effects := self.design.fixed_effects:
            level_effects = FixedEffectsAbsorber(effects, None).compute_level_effects(target)
            initial_iterate = self._evaluate_params(W, np.zeros(W.shape[1]), level_effects)
        else:
            initial_iterate = self._evaluate_params(W, np.linalg.lstsq(W, target)[0], [])
        if np.isfinite(initial_iterate.deviance):
            return initial_iterate
        raise ValueError(
            f"No coefficients were found that give valid means with the {self.family.link_name} "
            "link. Keep the intercept, or use the family's default link."
        )

    def _search_line(
        self, W: np.ndarray, current: Iterate, step: ScoringStep, initial_step_size: float
    ) -> Iterate | None:
        """Halve the step until the means are valid and the deviance does not increase."""
        for halving_count in range(MAX_STEP_HALVINGS):
            step_size = initial_step_size * 0.5**halving_count
            level_effects = [
                values + step_size * change
                for values, change in zip(current.level_effects, step.level_effects)
            ]
            params = current.params + step_size * step.solution.params
            candidate = self._evaluate_params(W, params, level_effects)
            if candidate.deviance <= current.deviance * (1 + 1e-9) + 1e-12:
                return candidate
        return None

    def _find_separated_params(
        self, W: np.ndarray, mean: np.ndarray, first_step: ScoringStep
    ) -> np.ndarray:
        """Return a mask of the coefficients that only perfectly predicted rows identify."""
        tolerance = BOUNDARY_TOLERANCE * min(1, self.y.mean() or 1)
        is_at_bound = np.isin(self.y, self.family.response_bounds)
        is_interior = ~(is_at_bound & (np.abs(self.y - mean) < tolerance))
        if is_interior.all() or not is_interior.any() or not W.size:
            return np.full(W.shape[1], not is_interior.any())
        assert first_step.transform.root_weights is not None
        interior = self.design.select_rows(is_interior)
        transform = RowTransform.from_design(
            interior, first_step.transform.root_weights[is_interior]
        )
        R_inverse = first_step.solution.R_inverse
        basis = transform.transform_rows(W[is_interior]) @ R_inverse
        free_directions = null_space(basis.T @ basis, rcond=1e-12)
        free_norms = np.linalg.norm(R_inverse @ free_directions, axis=1)
        return free_norms > 1e-6 * np.linalg.norm(R_inverse, axis=1)


def _choose_step_size(
    previous: LeastSquaresSolution, current: LeastSquaresSolution, change: np.ndarray
) -> float:
    """Return 1 or, if the last ``change`` overshot, the secant size of Barzilai and Borwein (1988).

    With a non-canonical link the observed information can greatly exceed the expected one, and
    full steps then oscillate with an amplitude below the precision of the deviance.
    """
    previous_slope = previous.effects @ (previous.R @ change)
    slope_decrease = previous_slope - current.effects @ (current.R @ change)
    if previous_slope <= 0 or slope_decrease <= MAX_OVERSHOOT * previous_slope:
        return 1.0
    return min(1.0, float(np.sum((previous.R @ change) ** 2) / slope_decrease))
