"""The affinity matrices ω of a degree-corrected block model (Karrer and Newman 2011).

``counts`` is an L x K x K array of the arcs between communities: each edge counts in both
directions.
"""

import numpy as np
from numpy import ndarray as Array

from pynetreg.communities.sbm import tuning


def compute_null_counts(counts: Array) -> Array:
    """Return the counts that the configuration model expects from the communities' degrees."""
    degrees = counts.sum(axis=2, keepdims=True) + 1e-9
    return degrees * degrees.swapaxes(1, 2) / degrees.sum(axis=1, keepdims=True)


def sum_planted_counts(counts: Array, null_counts: Array) -> Array:
    """Return an L x 2 x 2 array: observed and null counts, each within and between communities."""
    blocks = np.stack([counts, null_counts], axis=1)
    within = blocks.trace(axis1=2, axis2=3)
    return np.stack([within, np.maximum(blocks.sum(axis=(2, 3)) - within, 0)], axis=2)


def estimate_planted_affinities(planted_counts: Array) -> Array:
    """Estimate ω_in and ω_out of the planted partition model, along the last axis."""
    return (planted_counts[..., 0, :] + 1) / (planted_counts[..., 1, :] + 1)


def estimate_affinities(counts: Array) -> Array:
    """Estimate ω by its posterior mean, under a gamma prior around the planted partition."""
    off_diagonal = 1 - np.eye(counts.shape[1], dtype=int)
    null_counts = compute_null_counts(counts)
    prior_means = estimate_planted_affinities(sum_planted_counts(counts, null_counts))[
        :, off_diagonal
    ]
    shape = tuning.AFFINITY_PRIOR_COUNT
    return (counts + shape) / (null_counts + shape / prior_means)


def estimate_resolution(planted_counts: Array) -> float:
    """Return the resolution at which modularity is one layer's planted likelihood (Newman 2016)."""
    within, between = estimate_planted_affinities(planted_counts)
    return float((within - between) / np.log(within / between)) if within > between else 1.0
