"""Generalised linear models by maximum likelihood (McCullagh and Nelder 1989)."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pynetreg.regression.design.design import Design
from pynetreg.regression.estimators.families import Family
from pynetreg.regression.estimators.irls import IRLSSolver
from pynetreg.regression.estimators.nested_models import NestedModelSolver
from pynetreg.regression.estimators.projection import ProjectionEstimate


class GeneralizedEstimate(ProjectionEstimate):
    """The scores and the bread are those of the last step of IRLS."""

    is_linear = False
    has_deviance_test = True

    def __init__(self, design: Design, family: Family) -> None:
        self.family = family
        self.has_known_dispersion = family.has_known_dispersion
        self.solver = IRLSSolver(design, family)
        self.result = self.solver.maximize_likelihood(design.W)
        step = self.result.last_step
        solution = step.solution._replace(kept=self.result.kept, params=self.result.iterate.params)
        super().__init__(design, solution, step.transform)
        self.notes = self._describe_failure()

    @property
    def level_effects(self) -> list[np.ndarray]:
        return self.result.iterate.level_effects

    @property
    def is_infinite(self) -> np.ndarray:
        return self.result.is_separated

    @property
    def fitted_values(self) -> np.ndarray:
        return self.result.iterate.mean

    @cached_property
    def residuals(self) -> np.ndarray:
        derivative = self.family.compute_link_derivative(self.fitted_values)
        working_residuals = (self.design.y - self.fitted_values) * np.abs(derivative)
        return self.transform.apply_weights(working_residuals) / (self.scale or 1)

    @property
    def deviance(self) -> float:
        return self.result.iterate.deviance

    def compute_deviance_increases(self, masks: Sequence[np.ndarray]) -> list[float]:
        # The masks are nested, so in this order each model has the leading columns.
        order = np.argsort(np.sum(masks, axis=0), kind="stable")
        column_counts = [int(np.sum(~is_dropped)) for is_dropped in masks if is_dropped.any()]
        W = self.W[:, order[: max(column_counts, default=0)]]
        dispersion = self.solution.residual_norm**2 / self.row_count
        deviances = NestedModelSolver(self.solver, W, dispersion).iterate_deviances(column_counts)
        increases = [max(deviance - self.deviance, 0) / self.scale**2 for deviance in deviances]
        return increases + [0.0] * (len(masks) - len(increases))

    def _describe_failure(self) -> tuple[str, ...]:
        """Return a note on separation or non-convergence, or an empty tuple."""
        if self.is_infinite.any():
            names = ", ".join(self.names[k] for k in self.kept[self.is_infinite])
            return (
                "Separation: the response of some nodes is predicted perfectly, so the likelihood "
                "has no maximum. These terms have no finite estimate and no standard error: "
                f"{names}. Merge levels, or drop a term. With the default cov_type, anova() can "
                "still test them.",
            )
        if not self.result.converged:
            return (
                f"Fisher scoring did not converge in {self.result.iteration_count} steps, so the "
                "estimates are unreliable. The means may be at the boundary of the range that the "
                "link allows: try another link.",
            )
        return ()
