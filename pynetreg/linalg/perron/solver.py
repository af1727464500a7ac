"""The leading eigenpair of any supra-adjacency matrix, for arbitrary layer scales."""

import numpy as np
import scipy.sparse as sp

from pynetreg.linalg.csr import CSRMatrix
from pynetreg.linalg.perron.power_iteration import run_power_iteration
from pynetreg.linalg.perron.reducible import compute_rightmost_eigenvalue, solve_reducible
from pynetreg.linalg.perron.refinement import refine_low_magnitude_layers
from pynetreg.linalg.perron.shift_invert import TopEigensolver
from pynetreg.linalg.perron.symmetric import (
    MIN_ACCURATE_ENTRY,
    LeadingVector,
    choose_sign,
    make_start_vector,
    solve_symmetric,
)
from pynetreg.linalg.supra_adjacency import SupraAdjacency

# Relative to the coupling's eigenvalue. Smaller weights change it by about its rounding error.
NEGLIGIBLE_EDGE_RATIO = 1e-7


def compute_leading_vector(B: SupraAdjacency) -> LeadingVector:
    """Solve Bu = λu for the rightmost eigenvalue.

    Without negative weights, each entry of u is accurate relative to itself, or else is 0 because
    it is below MIN_ACCURATE_ENTRY. With negative weights, each layer is accurate relative to its
    own norm.
    """
    if not B.nnz:
        raise ValueError("Adj has no edges, so its centrality is undefined. Check the input data.")
    leading_pair = _solve_strong_coupling_limit(B) or _solve_rescaled(B)
    if B.nonnegative:
        leading_pair.vector[leading_pair.vector < MIN_ACCURATE_ENTRY] = 0
    return leading_pair


def compute_top_eigenvalue(B: SupraAdjacency) -> float:
    """Return the largest real part of any eigenvalue, tied or not, and 0 if there is no cycle."""
    if not B.max_weight:
        return 0.0
    B, weight_scale = B.rescale_weights()
    if B.symmetric:
        return weight_scale * TopEigensolver(B).compute_value(make_start_vector(B), 1e-10)
    leading_pair = run_power_iteration(B) if B.nonnegative else None
    return weight_scale * (
        compute_rightmost_eigenvalue(B.tocsr()) if leading_pair is None else leading_pair.value
    )


def _solve_rescaled(B: SupraAdjacency) -> LeadingVector:
    """Rescale the weights to prevent overflow, and dispatch on B's symmetry and signs."""
    B, weight_scale = B.rescale_weights()
    if B.symmetric:
        eigenvalue, u, is_outside_support = solve_symmetric(B)
    elif B.nonnegative:
        eigenvalue, u, is_outside_support = run_power_iteration(B) or solve_reducible(B.tocsr())
    else:
        eigenvalue, u, is_outside_support = solve_reducible(B.tocsr())
        u = refine_low_magnitude_layers(B, eigenvalue, u, is_outside_support)
    return LeadingVector(eigenvalue * weight_scale, u, is_outside_support)


def _solve_strong_coupling_limit(B: SupraAdjacency) -> LeadingVector | None:
    """Return the first-order solution if the edges are negligible relative to coupling W, or None.

    The layers are then multiples of one vector, by W's right eigenvector w. With v the left one,
    that vector is the leading one of the mean layer (v ⊗ I)' (B - W ⊗ I) (w ⊗ I).
    """
    if not B.coupling.any() or B.max_edge_weight >= NEGLIGIBLE_EDGE_RATIO * abs(B.coupling).max():
        return None
    W = SupraAdjacency.from_layer(CSRMatrix(B.coupling))
    coupling_value = compute_top_eigenvalue(W)
    if coupling_value <= 0:
        return None
    right_pair = compute_leading_vector(W)
    left_vector = compute_leading_vector(W.T).vector
    left_vector = left_vector / (left_vector @ right_pair.vector)
    identity = sp.eye_array(B.n_nodes)
    edge_matrix = SupraAdjacency(B.layers, 0 * B.coupling, B.between).tocsr()
    mean_matrix = (
        sp.kron(left_vector[None], identity, format="csr")
        @ edge_matrix
        @ sp.kron(right_pair.vector[:, None], identity, format="csr")
    )
    if B.symmetric:
        mean_matrix = (mean_matrix + mean_matrix.T) / 2
    mean_layer = SupraAdjacency.from_layer(CSRMatrix(mean_matrix))
    if not 0 < compute_top_eigenvalue(mean_layer) < NEGLIGIBLE_EDGE_RATIO * coupling_value:
        return None
    mean_layer_pair = compute_leading_vector(mean_layer)
    u = np.kron(right_pair.vector, mean_layer_pair.vector)
    is_outside_support = np.logical_or.outer(right_pair.outside, mean_layer_pair.outside).ravel()
    return LeadingVector(
        coupling_value + mean_layer_pair.value, u * choose_sign(u), is_outside_support
    )
