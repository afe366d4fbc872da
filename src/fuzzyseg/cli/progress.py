"""Progress on standard error: a bar in a terminal, and a line for each tenth in a log."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from fuzzyseg.core.progress import Progress, reporting


@contextmanager
def showing_progress() -> Iterator[None]:
    lock, last_tenth = threading.Lock(), -1

    def show(progress: Progress | None) -> None:
        nonlocal last_tenth
        if progress is None:
            return
        with lock:
            tenth = int(10 * progress.fraction)
            if not bar.disable:
                bar.n = progress.fraction
                bar.set_description_str(progress.stage)
            elif tenth != last_tenth:
                print(f"{progress.stage} ({progress.fraction:.0%})", file=sys.stderr, flush=True)
            last_tenth = tenth

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"
    with tqdm(total=1, bar_format=layout, disable=None, leave=False) as bar, reporting(show):
        yield
