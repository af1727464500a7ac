"""Loops over the rows of a CSR matrix.

Unsigned indices avoid numba's negative-index check. Buffers come from the caller, since each
NumPy function that a kernel calls is compiled too, and delays the first call.
"""

from numba import uint64
from numpy import ndarray as Array

from pynetreg._utils.intrinsics import prefetch_address
from pynetreg._utils.parallel import compile_kernel, compile_vector_kernel

ROWS_PER_BLOCK = 128
MAX_CACHED_LENGTH = 150_000  # of a vector that fits the cache
BITS_OF_ONE = 0x3FF0000000000000
EXPONENT_MASK = 0x7FF0000000000000


@compile_kernel
def scan_entries(
    indptr: Array, indices: Array, weight_bits: Array, column_count: int, start: int, stop: int
) -> tuple[int, ...]:
    """Count the (out of range, non-canonical, non-finite, not 1, negative, diagonal) entries.

    The last result is a checksum. An entry above the diagonal adds its hash and the transposed
    entry subtracts the same, so a symmetric matrix sums to 0, and any other with a probability of
    about 2**-64. ``weight_bits`` holds the weights' bit patterns, or is empty if all are 1.
    """
    out_of_range = noncanonical = nonfinite = weighted = negative = diagonal = 0
    checksum = uint64(0)
    shift = uint64(32)
    one = uint64(1)
    for i in range(uint64(start), uint64(stop)):
        min_column = uint64(0)  # of a canonical entry
        for entry in range(uint64(indptr[i]), uint64(indptr[i + one])):
            j = uint64(indices[entry])
            out_of_range += j >= uint64(column_count)
            noncanonical += j < min_column
            min_column = j + one
            weight = weight_bits[entry] if weight_bits.size else uint64(BITS_OF_ONE)
            if weight != uint64(BITS_OF_ONE):
                weighted += 1
                noncanonical += weight << one == uint64(0)
                nonfinite += weight & uint64(EXPONENT_MASK) == uint64(EXPONENT_MASK)
                negative += weight >> uint64(63) == one
            diagonal += i == j
            # The multipliers are SplitMix64's.
            digest = ((i << shift) + j if i < j else (j << shift) + i) * uint64(0x9E3779B97F4A7C15)
            digest = (digest ^ (digest >> shift) ^ weight) * uint64(0xBF58476D1CE4E5B9)
            digest = (digest ^ (digest >> uint64(29))) * uint64(0x94D049BB133111EB)
            digest ^= digest >> shift
            checksum += digest * uint64((i < j) - (i > j))
    return out_of_range, noncanonical, nonfinite, weighted, negative, diagonal, checksum


@compile_kernel
def add_product(
    indptr: Array,
    indices: Array,
    data: Array,
    row_order: Array,
    x: Array,
    out: Array,
    start: int,
    stop: int,
) -> None:
    """out += Ax for a vector, over whole blocks of rows. Empty ``data`` means weights of 1."""
    block_size = uint64(ROWS_PER_BLOCK)
    x_address = uint64(x.ctypes.data)
    indices_address = uint64(indices.ctypes.data)
    data_address = uint64(data.ctypes.data)
    if x.size <= MAX_CACHED_LENGTH:  # sequential prefetching is faster than random cache misses
        for cache_line in range(uint64(x.size // 8)):
            prefetch_address(x_address + uint64(64) * cache_line)
    for k in range(uint64(start), uint64(stop)):
        # Reordered rows make accesses non-sequential, so hardware prefetching is ineffective.
        # Prefetch the next block's entries explicitly.
        prefetch_offset = uint64(indptr[k + block_size if k + block_size < uint64(stop) else k])
        prefetch_address(indices_address + prefetch_offset * uint64(indices.itemsize))
        prefetch_address(indices_address + prefetch_offset * uint64(indices.itemsize) + uint64(64))
        prefetch_address(uint64(out.ctypes.data) + uint64(8) * (k + block_size))
        i = k - k % block_size + row_order[k]
        total = out[i]
        entries = range(uint64(indptr[i]), uint64(indptr[i + uint64(1)]))
        if data.size:
            for cache_line in range(uint64(3)):
                prefetch_address(
                    data_address + uint64(8) * prefetch_offset + uint64(64) * cache_line
                )
            for entry in entries:
                total += data[entry] * x[indices[entry]]
        else:
            for entry in entries:
                total += x[indices[entry]]
        out[i] = total


@compile_kernel
def add_transposed_product(
    indptr: Array,
    indices: Array,
    data: Array,
    row_order: Array,
    x: Array,
    out: Array,
    start: int,
    stop: int,
) -> None:
    """out += A'x for a vector, from whole blocks of rows of A. It skips the zeros of ``x``."""
    block_size = uint64(ROWS_PER_BLOCK)
    indices_address = uint64(indices.ctypes.data)
    data_address = uint64(data.ctypes.data)
    for k in range(uint64(start), uint64(stop)):
        i = k - k % block_size + row_order[k]
        x_i = x[i]
        if x_i == 0:
            continue
        prefetch_offset = uint64(indptr[k + block_size if k + block_size < uint64(stop) else k])
        prefetch_address(indices_address + prefetch_offset * uint64(indices.itemsize))
        prefetch_address(indices_address + prefetch_offset * uint64(indices.itemsize) + uint64(64))
        entries = range(uint64(indptr[i]), uint64(indptr[i + uint64(1)]))
        if data.size:
            for cache_line in range(uint64(3)):
                prefetch_address(
                    data_address + uint64(8) * prefetch_offset + uint64(64) * cache_line
                )
            for entry in entries:
                out[indices[entry]] += data[entry] * x_i
        else:
            for entry in entries:
                out[indices[entry]] += x_i


@compile_vector_kernel
def multiply_block(
    indptr: Array,
    indices: Array,
    data: Array,
    diagonal: Array,
    X: Array,
    out: Array,
    start: int,
    stop: int,
) -> None:
    """out = (A + diag(diagonal)) X. Empty ``data`` means ones, and an empty ``diagonal`` zeros."""
    column_count = uint64(X.shape[1])
    address = uint64(X.ctypes.data)
    row_bytes = column_count * uint64(8)
    line_count = uint64(9) if row_bytes > uint64(512) else (row_bytes + uint64(119)) // uint64(64)
    prefetch_bytes = uint64(64) * line_count
    lookahead = uint64(20)
    for i in range(uint64(start), uint64(stop)):
        weight = diagonal[i] if diagonal.size else 0.0
        diagonal_row = i if diagonal.size else uint64(0)
        for column in range(column_count):
            out[i, column] = weight * X[diagonal_row, column]
        for entry in range(uint64(indptr[i]), uint64(indptr[i + uint64(1)])):
            # The hardware prefetcher can't predict the next rows of X to be read.
            prefetch_offset = (
                entry + lookahead if entry + lookahead < uint64(indices.size) else entry
            )
            line_address = address + row_bytes * indices[prefetch_offset]
            stop_address = line_address + prefetch_bytes
            while line_address < stop_address:  # LLVM unrolls a range, which compiles slowly
                prefetch_address(line_address)
                line_address += uint64(64)
            j = indices[entry]
            weight = data[entry] if data.size else 1.0
            for column in range(column_count):
                out[i, column] += weight * X[j, column]
