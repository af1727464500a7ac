"""Time a call against its peer, and measure its peak memory."""

import ctypes
import gc
import re
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits


@dataclass
class Case:
    """A pynetreg call, a reference call for the same task, and a check of both results."""

    call: str  # the task: cases that share it share a row of the book's figure
    data: str
    run_pynetreg: Callable
    peer: Callable
    check: Callable  # (actual, expected) -> (is_acceptable, detail)
    peer_name: str = "script"
    peer_times_itself: bool = False  # if true, `peer` returns (seconds, result)


def time_call(function):
    """Return the wall-clock seconds of one call, and its result."""
    start_time = time.perf_counter()
    result = function()
    return time.perf_counter() - start_time, result


def _measure_median_time(function, times):
    """Return the median of ``times``, extended to 3 runs and 0.1 s, or to 1 s in total."""
    while sum(times) < (1 if len(times) < 3 else 0.1) and len(times) < 25:
        times.append(time_call(function)[0])
    return statistics.median(times)


def _wait_for_idle_threads():
    time.sleep(0.1)  # BLAS and OpenMP threads busy-wait after a call


def measure_time_and_memory(function):
    """Return the seconds, peak bytes and result, after a warm-up call."""
    _wait_for_idle_threads()
    function()
    memory, (seconds, result) = measure_peak_memory(lambda: time_call(function))
    return _measure_median_time(function, [seconds]), memory, result


def measure_peer_time(function):
    """Return the seconds and the result. A first call of under a second is only a warm-up."""
    _wait_for_idle_threads()
    seconds, result = time_call(function)
    return seconds if seconds > 1 else _measure_median_time(function, []), result


def _read_memory_status(field):
    """Read a field of /proc/self/status, in bytes."""
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure_peak_memory(function):
    """Return the increase in resident memory during a call, and its result. Linux only."""
    gc.collect()
    ctypes.CDLL("libc.so.6").malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    initial_bytes = _read_memory_status("VmRSS")
    result = function()
    return max(_read_memory_status("VmHWM") - initial_bytes, 0), result


def format_duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def format_bytes(byte_count):
    return f"{byte_count / 1e9:.2f} GB" if byte_count >= 1e9 else f"{byte_count / 1e6:.0f} MB"


def make_comparison_row(call, description, seconds, peer_name, peer_seconds):
    """Build the columns that every comparison has, to three significant digits."""
    return {
        "call": call,
        "input": description,
        "seconds": float(f"{seconds:.3g}"),
        "peer": peer_name,
        "peer seconds": float(f"{peer_seconds:.3g}"),
        "speed-up": float(f"{peer_seconds / seconds:.3g}"),
    }


def make_growth_row(call, description, small_call, large_call):
    """Measure ``large_call``, and its time relative to ``small_call``."""
    small_seconds = measure_time_and_memory(small_call)[0]
    seconds, memory, _ = measure_time_and_memory(large_call)
    return {
        "call": call,
        "input": description,
        "time": format_duration(seconds),
        "memory": format_bytes(memory),
        "time grew": f"x{seconds / small_seconds:.0f}",
    }


def run_case(case):
    """Measure ``case``. A script's time is the minimum of multi- and single-threaded BLAS."""
    seconds, memory, result = measure_time_and_memory(case.run_pynetreg)
    peer_seconds, expected = case.peer() if case.peer_times_itself else measure_peer_time(case.peer)
    if case.peer_name == "script":
        with threadpool_limits(1, user_api="blas"):
            peer_seconds = min(peer_seconds, measure_peer_time(case.peer)[0])
    is_acceptable, detail = case.check(result, expected)
    return make_comparison_row(case.call, case.data, seconds, case.peer_name, peer_seconds) | {
        "memory": format_bytes(memory),
        "answer": detail if is_acceptable else f"WORSE: {detail}",
    }
