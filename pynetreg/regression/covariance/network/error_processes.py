"""The candidate error processes. Each is a graph filter R applied to white noise u."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import batched, groupby, zip_longest
from typing import NamedTuple

import numpy as np
from scipy.special import binom

from pynetreg.regression.covariance.network.spatial_weights import SpatialWeights

type Coefficients = Sequence[float] | np.ndarray

# Polynomials in W = D⁻¹A, by their coefficients: (I + W)^k, and the series of (I - rho W)⁻¹.
DIFFUSION_POLYNOMIALS = [binom(k, np.arange(k + 1)) for k in (1, 2, 4, 8, 16)]
AUTOREGRESSIVE_POLYNOMIALS = [
    rho ** np.arange(k + 1) for rho, k in ((0.4, 5), (0.7, 10), (0.9, 32))
]
# (I - 0.95 W)^-½ D^-½ has the covariance (D - 0.95 A)⁻¹ of a conditional autoregression.
CONDITIONAL_AUTOREGRESSION = binom(-0.5, np.arange(17)) * (-0.95) ** np.arange(17)
MOVING_AVERAGE_THETAS = 2 ** np.arange(-2, 1.5, 0.5)  # I + θ D^-½ A
DEGREE_EXPONENTS = (0.5, -0.5)  # (I + D)^exponent: independent, with variances set by the degree
# A node's variance, estimated from m probes, has the weight m / (m + PRIOR_PROBE_COUNT).
PRIOR_PROBE_COUNT = 4
MAX_BATCH_CELLS = 2**24


class ErrorProcess(NamedTuple):
    """R = diag(output_scale) p(D^-degree_power A) diag(input_scale), for the polynomial p."""

    coefficients: Coefficients
    degree_power: float = 1
    output_scale: np.ndarray | float = 1
    input_scale: np.ndarray | float = 1


def simulate_processes(
    weights: SpatialWeights, probes: np.ndarray
) -> Iterator[tuple[ErrorProcess, np.ndarray]]:
    """Yield each process and its errors R u for the columns u of ``probes``, R = I first."""
    yield ErrorProcess([1]), probes
    polynomials = DIFFUSION_POLYNOMIALS + AUTOREGRESSIVE_POLYNOMIALS
    smoothing_processes = list(
        zip(
            map(ErrorProcess, polynomials),
            _apply_polynomials(weights.compute_lags, polynomials, probes),
        )
    )
    yield from smoothing_processes

    degrees = weights.degrees[:, None]
    input_scale = np.maximum(degrees, 1) ** -0.5
    (errors,) = _apply_polynomials(
        weights.compute_lags, [CONDITIONAL_AUTOREGRESSION], input_scale * probes
    )
    yield ErrorProcess(CONDITIONAL_AUTOREGRESSION, input_scale=input_scale), errors

    neighbour_sums = weights.compute_lags(probes, degree_power=0.5)
    moving_averages = [
        (ErrorProcess([1, theta], degree_power=0.5), probes + theta * neighbour_sums)
        for theta in MOVING_AVERAGE_THETAS
    ]
    yield from moving_averages

    # Three of the processes, normalised to approximately unit variance for binary outcomes.
    reliability = probes.shape[1] / (probes.shape[1] + PRIOR_PROBE_COUNT)
    for process, errors in smoothing_processes[2], smoothing_processes[-1], moving_averages[4]:
        variances = np.maximum(np.sum(errors**2, axis=1, keepdims=True), 1)
        output_scale = variances ** (-reliability / 2)
        yield process._replace(output_scale=output_scale), output_scale * errors

    for exponent in DEGREE_EXPONENTS:
        output_scale = (1 + degrees) ** exponent
        yield ErrorProcess([1], output_scale=output_scale), output_scale * probes


def compute_process_meats(
    weights: SpatialWeights, processes: Sequence[ErrorProcess], loadings: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield L'RR'L for each process, reusing operator powers across consecutive processes."""
    batch_size = max(1, MAX_BATCH_CELLS // loadings.size)
    for _, group in groupby(processes, lambda item: (item.degree_power, id(item.output_scale))):
        for batch in batched(group, batch_size, strict=False):
            for filtered in _apply_transposes(weights, batch, loadings):
                yield filtered.T @ filtered


def _apply_transposes(
    weights: SpatialWeights, processes: Sequence[ErrorProcess], columns: np.ndarray
) -> list[np.ndarray]:
    """Compute R'x for processes with the same ``degree_power`` and ``output_scale``."""
    filtered_blocks = _apply_polynomials(
        partial(weights.compute_transposed_lags, degree_power=processes[0].degree_power),
        [process.coefficients for process in processes],
        processes[0].output_scale * columns,
    )
    return [
        process.input_scale * filtered_block
        for process, filtered_block in zip(processes, filtered_blocks)
    ]


def _apply_polynomials(
    apply_operator: Callable[[np.ndarray], np.ndarray],
    polynomials: Sequence[Coefficients],
    columns: np.ndarray,
) -> list[np.ndarray]:
    """Compute p(operator) x for polynomials with the constant term 1, in one pass."""
    filtered_blocks = [columns.copy() for _ in polynomials]
    for coefficients in zip_longest(*(polynomial[1:] for polynomial in polynomials)):
        columns = apply_operator(columns)
        for filtered_block, coefficient in zip(filtered_blocks, coefficients):
            if coefficient:
                filtered_block += coefficient * columns
    return filtered_blocks
