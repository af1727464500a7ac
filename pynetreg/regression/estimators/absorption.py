"""Absorption of fixed effects by the Frisch-Waugh-Lovell theorem, without dummy columns.

The effect with the most levels (the primary) is removed exactly, by group means. The normal
equations of the others (the secondary) are reduced to their Schur complement and solved by
conjugate gradients, on vectors with an entry for each level.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.linalg.blas import dnrm2
lazy from scipy.sparse.csgraph import connected_components
lazy from scipy.sparse.linalg import LinearOperator, cg

from pynetreg.data.names import format_names
from pynetreg.regression.design.groups import GroupVariable

CG_TOLERANCE = 1e-13  # of the normal equations, relative to the length of the column
ABSORBED_TOLERANCE = 1e-9  # a column with a smaller relative residual norm is absorbed
MAX_SECONDARY_LEVELS = 5_000  # for an explicit basis, which needs a dense eigendecomposition
BLOCK_CELLS = 2**22


def sum_level_effects(
    effects: Sequence[GroupVariable], level_effects: Sequence[np.ndarray]
) -> np.ndarray | float:
    """Sum the effects of each row's levels; 0 without fixed effects."""
    return sum((values[effect.codes] for effect, values in zip(effects, level_effects)), 0.0)


def has_explicit_basis(effects: Sequence[GroupVariable]) -> bool:
    """Return whether the secondary effects have few enough levels for an explicit basis."""
    return sum(sorted(effect.level_count for effect in effects)[:-1]) <= MAX_SECONDARY_LEVELS


def _compute_overlap(primary: sp.csr_array, secondary: sp.csr_array) -> sp.csr_array:
    """Compute primary' secondary. Each row of ``primary`` has one entry, so it is a grouped sum."""
    entries_per_row = secondary.nnz // secondary.shape[0]
    products = np.repeat(primary.data, entries_per_row) * secondary.data
    coordinates = np.repeat(primary.indices, entries_per_row), secondary.indices
    return sp.csr_array((products, coordinates), (primary.shape[1], secondary.shape[1]))


class FixedEffectsAbsorber:
    """The projection on the indicators of fixed effects, for rows scaled by ``root_weights``."""

    def __init__(self, effects: Sequence[GroupVariable], root_weights: np.ndarray | None) -> None:
        self.effects = effects
        self._order = sorted(range(len(effects)), key=lambda k: -effects[k].level_count)
        row_scales = np.ones(len(effects[0].codes)) if root_weights is None else root_weights
        weights = None if root_weights is None else row_scales**2
        self._level_norms = [np.sqrt(effect.sum_by_level(weights)) for effect in effects]
        indicators = [
            effects[k].build_indicators(row_scales / self._level_norms[k][effects[k].codes])
            for k in self._order
        ]
        self.primary = indicators[0]  # its columns are orthonormal
        # SciPy's transpose takes as long as a product with 40,000 entries.
        self._primary_transposed = self.primary.T
        self._secondary = None
        if len(indicators) > 1:
            self._secondary = sp.hstack(indicators[1:], format="csr")
            self._overlap = _compute_overlap(self.primary, self._secondary)
            self._secondary_transposed = self._secondary.T
            self._overlap_transposed = self._overlap.T
            self._gram = sp.eye_array(self._secondary.shape[1], format="csr")
            if len(indicators) > 2:
                self._gram = self._secondary.T @ self._secondary

    @property
    def parameter_count(self) -> int:
        """The number of levels, minus 1 for each effect after the first, as in fixest."""
        return 1 + sum(effect.level_count - 1 for effect in self.effects)

    def compute_rank(self) -> int:
        """Compute the rank of the indicator matrix, which excludes redundant levels."""
        if self._secondary is None:
            return self.parameter_count
        if len(self.effects) > 2:
            return self.primary.shape[1] + self._schur_inverse_factor.shape[1]
        graph = sp.block_array([[None, self._overlap], [self._overlap.T, None]])
        return graph.shape[0] - connected_components(graph, directed=False)[0]

    def absorb_columns(self, matrix: np.ndarray) -> np.ndarray:
        """Return the residuals of a weighted vector or matrix; an absorbed column is exactly 0."""
        within = np.array(matrix, dtype=float, order="F")
        for column in within.reshape(len(within), -1, order="F").T:
            original_norm = dnrm2(column)
            self._subtract_projection(column)
            if dnrm2(column) <= ABSORBED_TOLERANCE * original_norm:
                column[:] = 0
        return within

    def absorb_block(self, columns: np.ndarray) -> np.ndarray:
        """Return the residuals from the explicit basis, which is faster for many columns."""
        residuals = columns - self.primary @ (self.primary.T @ columns)
        if self._secondary is None:
            return residuals
        return residuals - self._expand_secondary(self._compute_secondary_coordinates(columns))

    def compute_projected_square(self, columns: np.ndarray | sp.csr_array) -> float:
        """Compute the sum of squares of the projection of these columns."""
        total = ((self.primary.T @ columns) ** 2).sum()
        if self._secondary is not None:
            total += np.sum(self._compute_secondary_coordinates(columns) ** 2)
        return float(total)

    def compute_level_effects(self, vector: np.ndarray) -> list[np.ndarray]:
        """Compute least-squares effects of a weighted vector, for each fixed effect's levels."""
        coefficients = self._subtract_projection(vector.copy())
        bounds = np.cumsum([self.effects[k].level_count for k in self._order])
        coefficients_by_effect = dict(
            zip(self._order, np.split(np.concatenate(coefficients), bounds))
        )
        return [coefficients_by_effect[k] / norms for k, norms in enumerate(self._level_norms)]

    def compute_leverage(self) -> np.ndarray:
        """Compute the diagonal of the projection."""
        leverage = self.primary.data**2
        for rows, block in self.iterate_secondary_basis():
            leverage[rows] += np.einsum("ij,ij->i", block, block)
        return leverage

    def iterate_secondary_basis(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield row blocks of the dense columns that complete `primary` to an orthonormal basis."""
        if self._secondary is None:
            return
        factor = self._schur_inverse_factor
        block_rows = max(1, BLOCK_CELLS // len(factor))
        for start in range(0, self.primary.shape[0], block_rows):
            rows = slice(start, start + block_rows)
            yield rows, (self._secondary[rows] - self.primary[rows] @ self._overlap) @ factor

    def iterate_secondary_columns(self) -> Iterator[np.ndarray]:
        """Yield the matrix of `iterate_secondary_basis` in blocks of columns."""
        if self._secondary is None:
            return
        secondary_rank = self._schur_inverse_factor.shape[1]
        width = max(1, BLOCK_CELLS // self.primary.shape[0])
        for start in range(0, secondary_rank, width):
            block_width = min(width, secondary_rank - start)
            yield self._expand_secondary(np.eye(secondary_rank, block_width, -start))

    def _compute_secondary_coordinates(self, columns: np.ndarray | sp.csr_array) -> np.ndarray:
        """Multiply by the transpose of the secondary basis."""
        assert self._secondary is not None
        sums = self._secondary.T @ columns - self._overlap.T @ (self.primary.T @ columns)
        return self._schur_inverse_factor.T @ sums

    def _expand_secondary(self, coordinates: np.ndarray) -> np.ndarray:
        """Multiply by the secondary basis."""
        coefficients = self._schur_inverse_factor @ coordinates
        return self._secondary @ coefficients - self.primary @ (self._overlap @ coefficients)

    @cached_property
    def _schur_inverse_factor(self) -> np.ndarray:
        """F such that FF' is the pseudo-inverse of the Schur complement."""
        level_count = self._gram.shape[0]
        if level_count > MAX_SECONDARY_LEVELS:
            names = [self.effects[k].name for k in self._order[1:]]
            raise ValueError(
                f"Leverage, and anova between sets of three or more fixed effects, are limited to "
                f"{MAX_SECONDARY_LEVELS:,} levels outside the largest fixed effect, and "
                f"{format_names(names)} has {level_count:,}. Use a covariance that needs no "
                'leverage, cov_type="HC1" or "cluster", or fewer fixed effects.'
            )
        schur = (self._gram - self._overlap.T @ self._overlap).toarray()
        eigenvalues, eigenvectors = np.linalg.eigh(schur)
        is_positive = eigenvalues > 1e-10
        return eigenvectors[:, is_positive] / np.sqrt(eigenvalues[is_positive])

    def _subtract_projection(self, column: np.ndarray) -> list[np.ndarray]:
        """Subtract the projection in place, and return its coefficients on the indicators."""
        primary_coefficients = self._primary_transposed @ column
        column -= self.primary @ primary_coefficients
        if self._secondary is None:
            return [primary_coefficients]
        norm = dnrm2(column) or 1.0
        # The second term is rounding error, without which the singular system is inconsistent.
        right_side = self._secondary_transposed @ column
        right_side -= self._overlap_transposed @ (self._primary_transposed @ column)
        secondary_coefficients = norm * self._solve_schur(right_side / norm)
        shift = self._overlap @ secondary_coefficients
        column -= self._secondary @ secondary_coefficients
        column += self.primary @ shift
        return [primary_coefficients - shift, secondary_coefficients]

    def _solve_schur(self, right_side: np.ndarray) -> np.ndarray:
        """Solve the secondary effects' normal equations by conjugate gradients."""
        schur = LinearOperator(
            self._gram.shape,
            lambda x: self._gram @ x - self._overlap_transposed @ (self._overlap @ x),
            dtype=float,
        )
        max_iterations = 1_000 + 10 * len(right_side)
        solution, status = cg(schur, right_side, rtol=0, atol=CG_TOLERANCE, maxiter=max_iterations)
        if status != 0:
            raise ValueError(
                f"The fixed effects {format_names([effect.name for effect in self.effects])} were "
                f"not absorbed in {max_iterations:,} iterations, since their levels are weakly "
                "connected. Drop one of them, or use weights that vary less."
            )
        return solution
