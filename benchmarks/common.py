"""The real scans, and the way from a benchmark's figures into the manual."""

import os
import re
from pathlib import Path

import numpy as np
from PIL import Image

import fuzzyseg
from fuzzyseg.io.cases import read_scan, read_truth
from fuzzyseg.io.discovery import find_cases

DOCS = Path(__file__).parents[1] / "docs"


def data(*parts):
    return Path(os.environ["FUZZYSEG_TEST_DATA"], "data", *parts)


def development(items):
    return [item for index, item in enumerate(items) if index % 3 != 2]


def set_aside(items):
    """Every third, in order of name. docs/accuracy.md says what little they were used for."""
    return list(items)[2::3]


def groups(items):
    return {"Development": development(items), "Set aside": set_aside(items), "All": list(items)}


def brats_files():
    return sorted(find_cases(data("brats")), key=lambda files: files.case_id)


def read(files):
    scan = read_scan(files)
    return scan, read_truth(files, scan)


def pictures(*folder):
    return [fuzzyseg.load(path).sequences["image"] for path in sorted(data(*folder).iterdir())]


def outlined_pictures():
    paths = sorted(data("slices_outlined", "masks").iterdir())
    truths = [np.asarray(Image.open(path).convert("L")) > 0 for path in paths]
    return list(zip(pictures("slices_outlined", "images"), truths, strict=True))


def table(titles, rows):
    def cell(value):
        if isinstance(value, float | np.floating):
            return "–" if np.isnan(value) else f"{value:.3f}"
        return str(value)

    lines = [titles, ["---"] * len(titles), *rows]
    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in lines)


def publish(page, name, text):
    """Print `text`, and put it between the page's <!-- name --> and <!-- end --> marks."""
    print(f"\n{text}", flush=True)
    path = DOCS / page
    marked = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    content, count = marked.subn(
        lambda found: f"{found[1]}{text}\n{found[2]}", path.read_text("utf-8")
    )
    assert count == 1, f"{page} has no place for '{name}'"
    path.write_text(content, "utf-8")
