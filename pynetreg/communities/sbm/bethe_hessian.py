"""The Bethe Hessian, whose negative eigenvalues indicate communities (Saade and others 2014)."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from numpy import ndarray as Array
from scipy.sparse.linalg import LinearOperator, eigsh

from pynetreg.communities.sbm import tuning
from pynetreg.communities.sbm.layers import compute_variance_ratio

EIGENVALUE_TOLERANCE = 1e-2  # the eigenvectors are only counted, or initialise a fit


class BetheOperator:
    """N = r G^-1/2 A G^-1/2 with G = (r² - 1) I + D, for a 0/1 matrix A.

    The Bethe Hessians G - r A and G + r A have a negative eigenvalue for each eigenvalue of N
    above 1 and below -1. r² is the growth rate of non-backtracking walks.
    """

    def __init__(self, A: sp.csr_array) -> None:
        self.A = A
        degrees = np.diff(A.indptr).astype(float)
        self.linked_count = np.count_nonzero(degrees)
        # Walks of two steps, since a single hub inflates the mean excess degree.
        excess_degrees = np.maximum(degrees - 1, 0)
        growth_rate = np.sqrt(excess_degrees @ (A @ excess_degrees) / A.nnz)
        r = np.sqrt(max(growth_rate, 2))  # on trees r would be 1, where G is singular
        self.scale = np.sqrt(r / (r * r - 1 + degrees)) * (degrees > 0)
        # On a dense graph, the empty diagonal shifts the bulk down.
        self.shift = A.nnz / self.linked_count**2 / (2 * r)

    def __matmul__(self, x: Array) -> Array:
        return self.scale * (self.A @ (self.scale * x)) + self.shift * x

    def compute_eigenpairs(self, eigenpair_count: int, which: str = "LM") -> tuple[Array, Array]:
        """Return the eigenpairs of largest magnitude, or with ``"LA"`` of largest value."""
        return compute_eigenpairs(self.__matmul__, len(self.scale), eigenpair_count, which)

    def find_outliers(self, which: str = "LM") -> Array:
        """Return the eigenvectors whose eigenvalues lie outside the bulk, as columns."""
        # The bulk exceeds its asymptotic edge by about n^(-2/3) (Tracy and Widom).
        margin = max(self.linked_count ** (-2 / 3), EIGENVALUE_TOLERANCE)
        threshold = np.sqrt(compute_variance_ratio(self.A)) * (1 + margin)
        eigenpair_count = 6
        while True:
            values, vectors = self.compute_eigenpairs(eigenpair_count, which)
            is_outlier = (np.abs(values) if which == "LM" else values) > threshold
            if is_outlier.sum() < eigenpair_count or eigenpair_count == tuning.MAX_COMMUNITIES:
                return vectors[:, is_outlier]
            eigenpair_count = min(3 * eigenpair_count, tuning.MAX_COMMUNITIES)


def compute_joint_eigenvectors(layers: list[sp.csr_array], eigenpair_count: int) -> Array:
    """Return eigenvectors of the layers' bias-adjusted sum of squares (Lei and Lin 2023).

    Assortative and disassortative layers can't cancel in it.
    """
    operators = [BetheOperator(A) for A in layers]
    diagonal = sum(N.scale**2 * (N.A @ N.scale**2) for N in operators)

    def multiply_vector(x: Array) -> Array:
        return sum((N @ (N @ x) for N in operators), -diagonal * x)

    return compute_eigenpairs(multiply_vector, layers[0].shape[0], eigenpair_count, "LA")[1]


def compute_eigenpairs(
    multiply_vector: Callable[[Array], Array], n: int, eigenpair_count: int, which: str
) -> tuple[Array, Array]:
    """Return at most n - 1 approximate eigenpairs of a symmetric operator, in descending order."""
    operator = LinearOperator((n, n), multiply_vector, dtype=float)
    values, vectors = eigsh(
        operator, min(eigenpair_count, n - 1), which=which, tol=EIGENVALUE_TOLERANCE, rng=0
    )
    order = np.argsort(-np.abs(values) if which == "LM" else -values, kind="stable")
    return values[order], vectors[:, order]
