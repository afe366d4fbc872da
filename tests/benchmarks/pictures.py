"""The tables of docs/pictures.md: python tests/benchmarks/pictures.py [--set-aside]

Reads FUZZYSEG_TEST_DATA. The set-aside pictures are scored only when asked for, and as they are.
"""

import os
import sys
import time
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image
from scipy import ndimage

import fuzzyseg
from fuzzyseg.core.evaluation.overlap import dice
from fuzzyseg.core.tumor.picture import locate, run

FOLDERS = ("slices_outlined/images", "slices/yes", "slices/no")
COLUMNS = ("Mean Dice, outlined", "Non-empty, with tumour", "Empty, without")


def load(folder, set_aside):
    """(image, truth or None) for every third picture, or for the others."""
    paths = sorted((Path(os.environ["FUZZYSEG_TEST_DATA"]) / "data" / folder).iterdir())
    pairs = []
    for path in paths[2::3] if set_aside else sorted(set(paths) - set(paths[2::3])):
        outline = path.parents[1] / "masks" / f"{path.stem}.png"
        truth = np.asarray(Image.open(outline).convert("L")) > 0 if outline.exists() else None
        pairs.append((fuzzyseg.load(path).sequences["image"], truth))
    return pairs


def segment(image, recipe="auto", **settings):
    return fuzzyseg.segment(fuzzyseg.Scan.from_arrays(image=image), recipe, **settings)


def cells(pictures, **options):
    outlined, yes, no = pictures
    overlap = np.mean([dice(segment(i, **options).labels > 0, truth) for i, truth in outlined])
    found = sum(segment(image, **options).labels.any() for image, _ in yes)
    empty = sum(not segment(image, **options).labels.any() for image, _ in no)
    return f"{overlap:.3f}", f"{found} of {len(yes)}", f"{empty} of {len(no)}"


def header(*titles):
    print("\n| " + " | ".join(titles) + " |\n|" + " --- |" * len(titles))


def row(*values):
    print("| " + " | ".join(values) + " |", flush=True)


def ablation(pictures):
    whole_image = fuzzyseg.Recipe.of("auto").preprocessing.replace(brain_mask=False)
    without = {
        "Nothing": {},
        "Brain mask": {"recipe": fuzzyseg.Recipe.of("auto").replace(preprocessing=whole_image)},
        "Filling of rings": patch.object(locate, "fill_holes", lambda mask: mask),
        "Partly dark candidates": patch.object(locate, "_mixed", lambda *_: []),
        "Least thickness": {"picture_thickness": 0},
        "Symmetry": patch.object(locate, "_SYMMETRIC_WORTH", 1),
        "Clustering and notches": patch.object(run, "delineate", lambda _, c, *__: c.region * 1.0),
        "Notches": {"picture_notch": 0},
    }
    header("Left out", *COLUMNS)
    for title, removal in without.items():
        options = removal if isinstance(removal, dict) else {}
        with nullcontext() if options is removal else removal:
            row(title, *cells(pictures, **options))


def variations(pictures):
    def halved(array):
        return np.asarray(Image.fromarray(array.astype(np.float32)).reduce(2))

    rng = np.random.default_rng(0)
    moves = {
        "Mirrored": np.fliplr,
        "Turned by 15°": lambda array: ndimage.rotate(array.astype(np.float32), 15, order=1),
        "Half the size": halved,
    }
    tones = {
        "Gamma 0.7": lambda image: image**0.7,
        "Gamma 1.4": lambda image: image**1.4,
        "Noise, 18 grey levels": lambda image: (image + rng.normal(0, 18, image.shape)).clip(0),
    }
    header("Change", *COLUMNS)
    for title, change in (moves | tones).items():
        move = moves.get(title, np.asarray)
        changed = [
            [(change(image), None if truth is None else move(truth) > 0.5) for image, truth in some]
            for some in pictures
        ]
        row(title, *cells(changed))
    for method in ("kmeans", "fcm-m2"):
        row(f"Clustering step `{method}`", *cells(pictures, clustering=method))
    for least in (0.8, 1.5):
        row(f"`picture_prominence` {least}", *cells(pictures, picture_prominence=least))
    row("Method `fcm` instead of `auto`", *cells(pictures, recipe="fcm"))


def main():
    development = [load(folder, set_aside=False) for folder in FOLDERS]
    if "--set-aside" in sys.argv:
        aside = [load(folder, set_aside=True) for folder in FOLDERS]
        both = [first + second for first, second in zip(development, aside, strict=True)]
        header("Pictures", *COLUMNS)
        for title, some in {"Development": development, "Set aside": aside, "All": both}.items():
            row(title, *cells(some))
        return
    ablation(development)
    variations(development)
    seconds = []
    for image, _ in development[0]:
        started = time.perf_counter()
        segment(image)
        seconds.append(time.perf_counter() - started)
    print(f"\nMedian time for a picture, brain mask included: {1000 * np.median(seconds):.0f} ms")


if __name__ == "__main__":
    main()
