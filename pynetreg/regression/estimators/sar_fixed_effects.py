"""Fixed effects in a SAR model, by the transformation approach (Lee 2007; Lee, Liu and Lin 2010).

Let the columns of F be an orthonormal basis of the vectors that sum to 0 in each group. If each
group's indicator is an eigenvector of W, then F'W = (F'WF)F', so F'y follows the same model with
the matrix F'WF and without the effects. That matrix has the eigenvalues of W, less those of the
indicators, and FF' is the within transformation. The likelihood of F'y thus needs no explicit F.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pynetreg.data.names import format_names
from pynetreg.linalg.log_determinant import LogDeterminant
from pynetreg.linalg.quadratic_forms import differentiate_log
from pynetreg.regression.design.design import Design
from pynetreg.regression.estimators.lag_matrix import LagMatrix

ROW_SUM_TOLERANCE = 1e-9  # the row sums of `LagMatrix.scaled` have a mean of about 1
EIGENVALUE_DECIMALS = 12
INSTRUMENTS_ADVICE = (
    'network_lm allows any groups, as in "y ~ x | g | peer(y) ~ peer(x) + peer(peer(x))".'
)


@dataclass(frozen=True, eq=False, kw_only=True)
class WithinLogDeterminant(LogDeterminant):
    """log|I - ρF'WF|, on the feasible interval of W."""

    group_eigenvalues: np.ndarray

    @classmethod
    def from_log_determinant(cls, complete: LogDeterminant, group_eigenvalues: np.ndarray) -> Self:
        """Remove ``group_eigenvalues`` from the log-determinant of I - ρW."""
        # Rounding makes both copies of an eigenvalue equal, so they cancel even near their pole.
        return cls(
            complete.eigenvalues.round(EIGENVALUE_DECIMALS),
            complete.sampler,
            complete.blocks,
            complete.step_count,
            group_eigenvalues=group_eigenvalues.round(EIGENVALUE_DECIMALS),
        )

    def compute_derivative(self, rho: float, order: int) -> float:
        group_terms = differentiate_log(self.group_eigenvalues, rho, order)
        return super().compute_derivative(rho, order) - float(group_terms.sum())


def compute_group_eigenvalues(design: Design, lag_matrix: LagMatrix) -> np.ndarray:
    """Return the eigenvalue of each group's indicator. Raise if one is not an eigenvector of W."""
    groups, *other_effects = design.fixed_effects
    if other_effects:
        raise ValueError(
            f"fit_sar absorbs one fixed effect, not {len(design.fixed_effects)}. Keep the groups "
            "that contain the edges after |, and write the others as factor() terms."
        )
    sources, targets = lag_matrix.adjacency.tocoo().coords
    if (is_crossing := groups.codes[sources] != groups.codes[targets]).any():
        first_index = is_crossing.argmax()
        raise ValueError(
            f"fit_sar absorbs only groups that no edge leaves, but the levels of {groups.name!r} "
            f"are linked, as by {format_names(design.index[[sources[first_index]]])} and "
            f"{format_names(design.index[[targets[first_index]]])}. For a few large groups, write "
            f"a factor() term. {INSTRUMENTS_ADVICE}"
        )
    row_sums = lag_matrix.scaled.sum(axis=1)
    mean_row_sums = groups.sum_by_level(row_sums) / groups.sum_by_level()
    is_unequal = np.abs(row_sums - mean_row_sums[groups.codes]) > ROW_SUM_TOLERANCE
    if not is_unequal.any():
        return mean_row_sums
    cause = "normalize=False makes them differ. Use the row-normalised W."
    if lag_matrix.is_normalized:
        isolates = design.index[is_unequal & (row_sums == 0)]
        remedy = "Make the network undirected with Network.symmetrize."
        if lag_matrix.is_symmetric:
            remedy = f'Exclude them with subset="{lag_matrix.degree_term} > 0".'
        cause = f"{len(isolates):,} node(s) have no neighbours: {format_names(isolates)}. {remedy}"
    raise ValueError(
        f"To absorb {groups.name!r}, fit_sar needs equal row sums of W within each level, but "
        f"{cause} {INSTRUMENTS_ADVICE}"
    )
