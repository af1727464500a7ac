"""The Hartigan-Wong k-means algorithm (Applied Statistics 28, 1979), which R uses.

Moving a point from cluster a to b lowers the inertia if
n_b / (n_b + 1) d_b² < n_a / (n_a - 1) d_a².
The optimal-transfer stage tries every cluster, and the quick-transfer stage only the second
nearest. Both skip comparisons between clusters that have not changed since the point's last visit.
The order of the arithmetic is fixed, because R's labels depend on it.
"""

import numpy as np
from numba import uint64
from numba.extending import register_jitable
from numpy import ndarray as Array

from pynetreg._utils.parallel import compile_kernel

MAX_QUICK_TRANSFER_SWEEPS = 50


def run_hartigan_wong(points: Array, initial_centers: Array, itermax: int) -> tuple[Array, float]:
    """Return the labels and the inertia, which is infinite if a cluster starts empty."""
    n = len(points)
    K = len(initial_centers)
    labels, second_labels = np.zeros((2, n), np.uint64)
    centers = np.zeros_like(initial_centers)
    cluster_sizes = np.zeros(K)
    _assign_two_nearest(points, initial_centers, labels, second_labels, centers, cluster_sizes)
    signed_labels = labels.view(np.int64)
    if not cluster_sizes.all():
        return signed_labels, np.inf

    centers /= cluster_sizes[:, None]
    # The step of each stage from which a cluster is treated as unchanged.
    live_until = np.full(K, n + 1)
    changed_until = np.empty(K, np.int64)
    state = (points, centers, cluster_sizes, labels, second_labels, live_until, changed_until)
    steps_since_move = 0  # points visited since the last move
    for _ in range(itermax if K > 1 else 0):
        changed_until[:] = 0
        steps_since_move, _ = _run_transfer_stage(*state, False, steps_since_move)
        if steps_since_move == n:
            break
        live_until -= n
        quick_steps_since_move, move_count = _run_transfer_stage(*state, True, 0)
        # With two clusters, the quick-transfer stage has tried every move.
        if quick_steps_since_move < n or K == 2:
            break
        if move_count:
            steps_since_move = 0
    deviations = points - centers.take(signed_labels, axis=0)
    return signed_labels, float(np.vdot(deviations, deviations))


@register_jitable
def _compute_squared_distance(points: Array, i: int, centers: Array, k: int) -> float:
    """Compute the squared distance from point ``i`` to center ``k``."""
    total = 0.0
    for column in range(uint64(points.shape[1])):
        difference = points[i, column] - centers[k, column]
        total += difference * difference
    return total


@compile_kernel
def _assign_two_nearest(
    points: Array,
    centers: Array,
    labels: Array,
    second_labels: Array,
    cluster_sums: Array,
    cluster_sizes: Array,
) -> None:
    """Write each point's two nearest centers, and add it to the first one's sum and size."""
    for i in range(uint64(len(points))):
        nearest_distance = second_distance = np.inf
        for k in range(uint64(len(centers))):
            distance = _compute_squared_distance(points, i, centers, k)
            if distance < nearest_distance:
                second_distance = nearest_distance
                second_labels[i] = labels[i]
                nearest_distance = distance
                labels[i] = k
            elif distance < second_distance:
                second_distance = distance
                second_labels[i] = k
        cluster_sizes[labels[i]] += 1
        for column in range(uint64(points.shape[1])):
            cluster_sums[labels[i], column] += points[i, column]


@compile_kernel
def _run_transfer_stage(
    points: Array,
    centers: Array,
    cluster_sizes: Array,
    labels: Array,
    second_labels: Array,
    live_until: Array,
    changed_until: Array,
    is_quick: bool,
    steps_since_move: int,
) -> tuple[int, int]:
    """Run one optimal-transfer sweep or, if ``is_quick``, up to MAX_QUICK_TRANSFER_SWEEPS.

    Return ``steps_since_move``, which is n at convergence, and the number of moves.
    """
    n = len(points)
    move_count = 0
    i = uint64(0)
    for step in range(1, MAX_QUICK_TRANSFER_SWEEPS * n if is_quick else n + 1):
        a = labels[i]
        b = second_labels[i]
        size_a = cluster_sizes[a]
        steps_since_move += 1
        has_changed = (step < changed_until[a]) | (step < changed_until[b])
        if (size_a > 1) & (has_changed | (not is_quick)):
            removal_gain = _compute_squared_distance(points, i, centers, a) * (
                size_a / (size_a - 1)
            )
            distance = _compute_squared_distance(points, i, centers, b)
            size_factor = cluster_sizes[b] / (cluster_sizes[b] + 1)
            if is_quick:
                lowers_inertia = distance < removal_gain / size_factor
            else:
                insertion_cost = distance * size_factor
                for k in range(uint64(len(centers))):
                    is_live = (step < live_until[a]) | (step < live_until[k])
                    if is_live & (k != a) & (k != second_labels[i]):
                        distance = _compute_squared_distance(points, i, centers, k)
                        size_factor = cluster_sizes[k] / (cluster_sizes[k] + 1)
                        if distance < insertion_cost / size_factor:
                            insertion_cost = distance * size_factor
                            b = k
                second_labels[i] = b
                lowers_inertia = insertion_cost < removal_gain
            if lowers_inertia:
                size_b = cluster_sizes[b]
                for column in range(uint64(points.shape[1])):
                    coordinate = points[i, column]
                    centers[a, column] = (centers[a, column] * size_a - coordinate) / (size_a - 1)
                    centers[b, column] = (centers[b, column] * size_b + coordinate) / (size_b + 1)
                cluster_sizes[a] = size_a - 1
                cluster_sizes[b] = size_b + 1
                labels[i] = b
                second_labels[i] = a
                live_until[a] = live_until[b] = n + 1 if is_quick else n + step
                changed_until[a] = changed_until[b] = n + step if is_quick else step
                steps_since_move = 0
                move_count += 1
        if steps_since_move == n:
            break
        i = i + uint64(1) if i < uint64(n - 1) else uint64(0)
    return steps_since_move, move_count
