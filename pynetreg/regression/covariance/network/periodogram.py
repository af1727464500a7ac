"""The graph periodogram: a vector's sum of squares, split by graph frequency and by degree.

The frequency bands come from a Chebyshev filter bank (Hammond, Vandergheynst and Gribonval 2011),
so no eigenvector is computed.
"""

import numpy as np

from pynetreg.linalg.csr import CSRMatrix
from pynetreg.network.transforms import normalize_symmetrically
from pynetreg.regression.covariance.network.spatial_weights import SpatialWeights
from pynetreg.regression.design.groups import GroupVariable

FILTER_ORDER = 8  # the polynomial degree, and so the filters' radius in hops


def build_filter_bank() -> np.ndarray:
    """Build the Chebyshev coefficients of tapered bands, whose squared gains sum to 1."""
    orders = np.arange(FILTER_ORDER + 1)
    centres = np.linspace(0, np.pi, FILTER_ORDER + 2)
    taper = np.cos(np.pi / 2 * orders / (FILTER_ORDER + 1))
    bands = np.cos(np.outer(centres, orders)) * taper
    bands[:, 0] /= 2
    bands[[0, -1]] /= np.sqrt(2)
    return bands / np.linalg.norm(bands @ np.cos(orders * np.pi / 2))


class GraphPeriodogram:
    """A bin for each band of the spectrum of D^-½ A D^-½ and each degree class: 1, 2-3, 4-7..."""

    def __init__(self, weights: SpatialWeights) -> None:
        symmetric_weights = weights if weights.A.symmetric else SpatialWeights(weights.A)
        self._normalized = CSRMatrix(
            normalize_symmetrically(symmetric_weights.A.csr, symmetric_weights.degrees)
        )
        self._filter_bank = build_filter_bank()
        octaves = np.floor(np.log2(np.maximum(weights.degrees, 0.5)) + 1e-9)
        self.degree_classes = GroupVariable.from_labels("degree", octaves)
        self._class_indicators = self.degree_classes.build_indicators().T.tocsr()

    def compute_bins(self, columns: np.ndarray) -> np.ndarray:
        """Compute the sum of squares in each bin, over all the columns."""
        chebyshev_terms = np.empty((FILTER_ORDER + 1, *columns.shape))
        chebyshev_terms[0] = columns
        chebyshev_terms[1] = self._normalized @ columns
        for order in range(2, FILTER_ORDER + 1):
            product = self._normalized @ chebyshev_terms[order - 1]
            np.subtract(2 * product, chebyshev_terms[order - 2], out=chebyshev_terms[order])
        bands = np.tensordot(self._filter_bank, chebyshev_terms, 1)
        return (self._class_indicators @ np.einsum("bij,bij->ib", bands, bands)).ravel()
