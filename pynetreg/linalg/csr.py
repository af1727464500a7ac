"""A validated sparse matrix with precomputed properties and multithreaded products."""

import copy
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from pynetreg._utils.parallel import MIN_OPERATIONS_PER_THREAD, as_read_only, map_chunks
from pynetreg.linalg import csr_kernels as kernels

EMPTY_ARRAY = np.empty(0)
SYMMETRY_TOLERANCE = 1e-12
MAX_COLUMNWISE_WIDTH = 4  # up to this many columns, vector products are as fast as a block
CELLS_PER_BATCH = 2**18  # of a dense matrix, so that its mask stays in the cache


class CSRMatrix:
    """A canonical CSR matrix of floats, from any array or SciPy sparse matrix.

    Input that is canonical already is shared, not copied, so it must not be modified. Weights
    that are a broadcast 1 take no memory until `data` is read.
    """

    def __init__(self, matrix: Any) -> None:
        self.shape: tuple[int, int] = matrix.shape
        is_square = self.shape[0] == self.shape[1]
        if is_square and _is_column_major(matrix):
            self._load_matrix(
                matrix.T
            )  # needs no copy, and is the same matrix if that is symmetric
            if not self.symmetric:
                self._load_matrix(self._to_scipy().T)
        else:
            self._load_matrix(matrix)
        if is_square and self.finite and not self.symmetric:
            self._symmetrize_within_tolerance()

    def _load_matrix(self, matrix: Any) -> None:
        """Set the CSR arrays and the properties from ``matrix``, and validate its structure."""
        get_arrays = _get_csr_arrays if sp.issparse(matrix) else _compress_dense
        self.indptr, indices, data = get_arrays(matrix)
        self.nnz = int(self.indptr[-1])
        self.indices = np.ascontiguousarray(indices[: self.nnz])
        is_broadcast_one = self.nnz and data.strides == (0,) and data[0] == 1
        if not is_broadcast_one:
            self.data = np.ascontiguousarray(data[: self.nnz], dtype=float)
        unsigned_indices = self.indices.view(f"u{self.indices.itemsize}")
        self._structure = (as_read_only(self.indptr), as_read_only(unsigned_indices))
        weight_bits = as_read_only((EMPTY_ARRAY if is_broadcast_one else self.data).view(np.uint64))

        scan_rows = partial(kernels.scan_entries, *self._structure, weight_bits, self.shape[1])
        totals = map(sum, zip(*self.map_row_chunks(scan_rows, 3)))
        out_of_range, noncanonical, nonfinite, weighted, negative, diagonal, checksum = totals
        if out_of_range:
            raise ValueError("A sparse matrix has an index outside its shape. Rebuild it.")
        if noncanonical:
            canonical = self._to_scipy().copy()
            canonical.sum_duplicates()
            canonical.eliminate_zeros()
            return self._load_matrix(canonical > 0 if data.dtype == bool else canonical)
        self.finite: bool = not nonfinite
        self.unweighted: bool = not weighted
        self.nonnegative: bool = not negative
        self.loop_count: int = diagonal
        self.symmetric: bool = self.shape[0] == self.shape[1] and checksum % 2**64 == 0

    def _symmetrize_within_tolerance(self) -> None:
        """Average with the transpose if they differ only by rounding, as correlations may."""
        if self.unweighted:
            return
        # A symmetric pattern has equal sums of row and column indices, a test that needs no
        # transpose.
        if self.indices.sum(dtype=np.int64) != np.diff(self.indptr) @ np.arange(self.shape[0]):
            return
        A = self._to_scipy()
        At = A.T.tocsr()
        if np.array_equal(A.indptr, At.indptr) and np.array_equal(A.indices, At.indices):
            scale = np.abs(A.data) + np.median(np.abs(A.data))
            if (np.abs(A.data - At.data) <= SYMMETRY_TOLERANCE * scale).all():
                self._load_matrix(A / 2 + At / 2)

    def _to_scipy(self) -> sp.csr_array:
        """Return a new SciPy matrix that shares the arrays."""
        return sp.csr_array((self.data, self.indices, self.indptr), shape=self.shape)

    @cached_property
    def data(self) -> np.ndarray:
        """The weights. `_load_matrix` sets them, unless the input was a broadcast 1."""
        return np.ones(self.nnz)

    @cached_property
    def csr(self) -> sp.csr_array:
        """The SciPy matrix that shares the arrays."""
        return self._to_scipy()

    @cached_property
    def degrees(self) -> np.ndarray:
        """The row sums."""
        if self.unweighted:
            return np.subtract(self.indptr[1:], self.indptr[:-1], dtype=float)
        return self @ np.ones(self.shape[1])

    @cached_property
    def _row_order(self) -> np.ndarray:
        """The rows of each block sorted by length, as offsets from the block's first row.

        Much of a sparse product's time is spent on branch mispredictions at row ends. In this
        order, consecutive rows mostly have equal lengths.
        """
        row_count = self.shape[0]
        block_count = -(-row_count // kernels.ROWS_PER_BLOCK)
        # A key has the length in its high bits and the offset in its low byte. Padding sorts last.
        keys = np.full((block_count, kernels.ROWS_PER_BLOCK), 2**30, np.int32)
        keys.ravel()[:row_count] = np.minimum(np.diff(self.indptr), 64) << 8
        keys += np.arange(kernels.ROWS_PER_BLOCK, dtype=np.int32)
        keys.sort()
        return keys.astype(np.uint8).ravel()

    def to_unweighted(self) -> CSRMatrix:
        """Return the matrix with a 1 for each nonzero entry. It shares the index arrays."""
        if self.unweighted:
            return self
        ones = np.broadcast_to(1.0, self.nnz)
        return CSRMatrix(sp.csr_array((ones, self.indices, self.indptr), shape=self.shape))

    def get_kernel_arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return read-only row pointers, unsigned indices and weights (none if all are 1)."""
        return *self._structure, as_read_only(EMPTY_ARRAY if self.unweighted else self.data)

    def make_product_task(self) -> Callable[..., None]:
        """Return the task (x, out, start, stop) that adds Ax to ``out``, for whole row blocks."""
        return partial(kernels.add_product, *self.get_kernel_arrays(), self._row_order)

    def map_row_chunks(self, task: Any, operations_per_entry: float = 1) -> list[Any]:
        """Call ``task(start, stop)`` on chunks of whole row blocks, balanced by entry count."""
        operation_count = self.nnz * operations_per_entry
        return map_chunks(task, self.shape[0], operation_count, self.indptr, kernels.ROWS_PER_BLOCK)

    def copy(self) -> CSRMatrix:
        """Copy the arrays, and keep the validated properties. Weights of 1 take no memory."""
        matrix_copy = copy.copy(self)
        matrix_copy.indptr = self.indptr.copy()
        matrix_copy.indices = self.indices.copy()
        unsigned_indices = matrix_copy.indices.view(f"u{self.indices.itemsize}")
        matrix_copy._structure = (as_read_only(matrix_copy.indptr), as_read_only(unsigned_indices))
        for cached_name in ("data", "csr"):
            vars(matrix_copy).pop(cached_name, None)
        if not self.unweighted:
            matrix_copy.data = self.data.copy()
        return matrix_copy

    def __matmul__(self, x: np.ndarray) -> np.ndarray:
        return self.multiply_shifted(x, EMPTY_ARRAY)

    def multiply_shifted(self, x: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
        """Return (A + diag(diagonal)) x for a vector or a block. An empty diagonal means zeros."""
        x = as_read_only(np.asarray(x, dtype=float))
        if len(x) != self.shape[1] or (diagonal.size and self.shape != diagonal.shape * 2):
            raise ValueError(f"Can't multiply shapes {self.shape} and {x.shape}.")
        if x.ndim == 1:
            out = diagonal * x if diagonal.size else np.zeros(self.shape[0])
            self.map_row_chunks(partial(self.make_product_task(), x, out))
        elif x.shape[1] <= MAX_COLUMNWISE_WIDTH:
            out = np.empty((self.shape[0], x.shape[1]))
            for index, column in enumerate(x.T):
                out[:, index] = self.multiply_shifted(column, diagonal)
        else:
            out = np.empty((self.shape[0], x.shape[1]))
            arrays = (*self.get_kernel_arrays(), as_read_only(diagonal), x, out)
            self.map_row_chunks(partial(kernels.multiply_block, *arrays), 2 + x.shape[1] / 4)
        return out

    def add_transposed_product(self, x: np.ndarray, out: np.ndarray) -> None:
        """Add A'x to the vector ``out``. Transposing A would cost as much as ten products."""
        if (*x.shape, *out.shape) != self.shape:
            raise ValueError(f"Can't multiply shapes {x.shape} and {self.shape} into {out.shape}.")
        arrays = (*self.get_kernel_arrays(), self._row_order, as_read_only(x))

        def scatter_rows(start: int, stop: int) -> np.ndarray:
            # Any row may write to any entry, so each further thread has its own output.
            output_buffer = out if start == 0 < stop else np.zeros(len(out))
            kernels.add_transposed_product(*arrays, output_buffer, start, stop)
            return output_buffer

        # This limits the number of output buffers to the mean number of entries per column.
        for output_buffer in self.map_row_chunks(
            scatter_rows, min(1, MIN_OPERATIONS_PER_THREAD / len(out))
        ):
            if output_buffer is not out:
                out += output_buffer


def _is_column_major(matrix: Any) -> bool:
    """Return whether the matrix is stored column by column."""
    if sp.issparse(matrix):
        return matrix.format == "csc"
    return matrix.flags.f_contiguous and not matrix.flags.c_contiguous


def _get_csr_arrays(matrix: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the row pointers, indices and weights of a SciPy matrix, with valid row pointers."""
    csr = matrix.tocsr()
    is_monotone = csr.indptr[0] == 0 and (csr.indptr[1:] >= csr.indptr[:-1]).all()
    if not is_monotone or csr.indptr[-1] > len(csr.data):
        raise ValueError("A sparse matrix has corrupt row pointers. Rebuild it.")
    return csr.indptr, csr.indices, csr.data


def _compress_dense(array: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the CSR arrays of a dense matrix, several times faster than SciPy's constructor."""
    row_count, column_count = array.shape
    batch_size = max(1, CELLS_PER_BATCH // max(column_count, 1))
    row_lengths = np.zeros(row_count + 1, np.int64)

    def compress_rows(start: int, stop: int) -> list[tuple[np.ndarray, np.ndarray]]:
        batches = []
        for batch_start in range(start, stop, batch_size):
            rows = array[batch_start : min(batch_start + batch_size, stop)]
            cells = np.asarray(rows, dtype=None if rows.dtype.kind in "biuf" else float).ravel()
            nonzero = np.flatnonzero(cells != 0)
            row_offsets = column_count * np.arange(len(rows) + 1)
            lengths = np.diff(nonzero.searchsorted(row_offsets))
            row_lengths[batch_start + 1 : batch_start + 1 + len(rows)] = lengths
            columns = nonzero - np.repeat(row_offsets[:-1], lengths)
            batches.append((columns.astype(np.uint32), cells[nonzero]))
        return batches

    chunks = map_chunks(compress_rows, row_count, array.size / 2)
    empty_batch = (np.empty(0, np.uint32), EMPTY_ARRAY)
    columns, weights = zip(empty_batch, *(batch for chunk in chunks for batch in chunk))
    indptr = row_lengths.cumsum()
    dtype = np.int32 if max(indptr[-1], *array.shape) < 2**31 else np.int64
    indices = np.concatenate(columns, dtype=dtype)
    return indptr.astype(dtype), indices, np.concatenate(weights, dtype=float)
