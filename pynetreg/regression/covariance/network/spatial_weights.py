"""The spatial weights matrix: the graph along which errors are compared."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from pynetreg.linalg.csr import CSRMatrix
from pynetreg.network.transforms import normalize_rows, remove_diagonal
from pynetreg.regression.design.design import Design


class SpatialWeights:
    """The adjacency matrix A of a layer or layer sum, without loops, scaled to mean weight 1.

    It is symmetrised, unless ``direction`` makes a node's neighbours those that it points to
    ("out") or that point to it ("in"). A negative weight keeps its sign, and adds its absolute
    value to the degrees D. ``node_positions`` selects and orders the nodes.
    """

    def __init__(
        self,
        layer: CSRMatrix,
        node_positions: np.ndarray | None = None,
        direction: str | None = None,
    ) -> None:
        A = layer.csr.T.tocsr() if direction == "in" else layer.csr
        if not layer.symmetric and not direction:
            A = A / 2 + A.T / 2
        if layer.loop_count:
            A = remove_diagonal(A)
        if node_positions is not None and not is_identity(node_positions, A.shape[0]):
            A = A[node_positions][:, node_positions]
        if A.count_nonzero() and not (layer.unweighted and layer.symmetric):
            A = A / np.abs(A.data[A.data != 0]).mean()
        self.A = layer if A is layer.csr else CSRMatrix(A)
        self.degrees = self.A.degrees if self.A.nonnegative else abs(self.A.csr).sum(axis=1)

    @cached_property
    def _transposed(self) -> CSRMatrix:
        """The transpose of A in CSR format."""
        return self.A if self.A.symmetric else CSRMatrix(self.A.csr.T.tocsr())

    @cached_property
    def inverse_degrees(self) -> np.ndarray:
        """The diagonal of D⁻¹ as a column, with 0 for an isolate."""
        degrees = self.degrees[:, None]
        is_positive = degrees > np.finfo(float).tiny
        return np.divide(1, degrees, out=np.zeros_like(degrees), where=is_positive)

    def build_lag_matrix(self) -> sp.csr_array:
        """Build the row-normalised W = D⁻¹A."""
        return normalize_rows(self.A.csr, self.degrees)

    def compute_lags(self, columns: np.ndarray, degree_power: float = 1) -> np.ndarray:
        """Compute D^-degree_power A @ columns, without forming that matrix."""
        return self.inverse_degrees**degree_power * (self.A @ columns)

    def compute_transposed_lags(self, columns: np.ndarray, degree_power: float = 1) -> np.ndarray:
        """Multiply ``columns`` by the transpose of the matrix of `compute_lags`."""
        return self._transposed @ (self.inverse_degrees**degree_power * columns)


def has_repeated_nodes(design: Design) -> bool:
    """Return whether some node has several rows in the fit, as in a panel."""
    return design.repeated_rows is not None and bool(np.bincount(design.node_positions).max() > 1)


def is_identity(node_positions: np.ndarray, node_count: int) -> bool:
    """Return whether ``node_positions`` equals ``arange(node_count)``."""
    return np.array_equal(node_positions, np.arange(node_count))
