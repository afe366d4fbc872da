"""Clocks, the yardstick, and rows of the tables in docs/speed.md."""

import os
import subprocess
import sys
import time
import tracemalloc
from functools import cache

import nibabel as nib
import numpy as np
import psutil
import skfuzzy
from common import data

CASE = "Brats18_2013_2_1"
TITLES = ("What", "Measured", "Ratio", "Target", "Met")


def seconds(work, repeats=5, warm=True):
    """The median."""
    if warm:
        work()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def allocated(work):
    """The peak, in bytes, of what Python and NumPy allocate meanwhile."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def process(*arguments, threads=None):
    """Seconds and peak resident bytes of a fuzzyseg command, with all its child processes."""
    limit = {"FUZZYSEG_THREADS": str(threads)} if threads else {}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": os.environ | limit}
    started, peak = time.perf_counter(), 0
    with psutil.Popen([sys.executable, "-m", "fuzzyseg", *arguments], **quiet) as running:
        while running.poll() is None:
            try:
                peak = max(
                    peak, sum(p.memory_info().rss for p in (running, *running.children(True)))
                )
                running.wait(0.1)
            except psutil.Error:
                continue
    assert running.returncode == 0, arguments
    return time.perf_counter() - started, peak


def stored(sequence):
    return np.asarray(nib.load(next(data("brats", CASE).glob(f"*_{sequence}.nii.gz"))).dataobj)


@cache
def yardstick():
    flair = stored("flair")
    values = flair[flair > 0][np.newaxis].astype(float)
    return seconds(lambda: skfuzzy.cmeans(values, 5, 2, 0, 50, seed=0), 1, warm=False)


def duration(value):
    return f"{value:.2f} s" if value >= 0.5 else f"{1000 * value:.3g} ms"


def verdict(met):
    return "yes" if met else "**no**"


def within(title, value, divisor):
    ratio = yardstick() / value
    return title, duration(value), f"Y/{ratio:,.0f}", f"Y/{divisor:,}", verdict(ratio >= divisor)


def at_least(title, measured, ratio, target):
    return (
        title,
        measured,
        f"{ratio:.{2 if ratio < 20 else 0}f}×",
        f"≥ {target}×",
        verdict(ratio >= target),
    )


def at_most(title, measured, ratio, target):
    return title, measured, f"{ratio:.2f}×", f"≤ {target}×", verdict(ratio <= target)


def faster(title, ours, theirs, target):
    return at_least(title, f"{duration(ours)} against {duration(theirs)}", theirs / ours, target)


def below(title, value, limit, show=duration):
    return title, show(value), "", f"< {show(limit)}", verdict(value < limit)
