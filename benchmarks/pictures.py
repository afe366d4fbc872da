"""The picture tables of the manual: python benchmarks/pictures.py"""

from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
from common import development, groups, outlined_pictures, publish, table
from common import pictures as read_pictures
from PIL import Image
from scipy import ndimage

import fuzzyseg
from fuzzyseg.core.evaluation.overlap import dice
from fuzzyseg.core.tumor.picture import locate, run

COLUMNS = ("Mean Dice, outlined", "Non-empty, with tumour", "Empty, without")


TRAINING_FREE = fuzzyseg.Recipe.of("cascade")


def segment(image, recipe=TRAINING_FREE, **settings):
    return fuzzyseg.segment(fuzzyseg.Scan.from_arrays(image=image), recipe, **settings)


def cells(pictures, **options):
    outlined, yes, no = pictures
    overlap = np.mean([dice(segment(i, **options).labels > 0, truth) for i, truth in outlined])
    found = sum(segment(image, **options).labels.any() for image, _ in yes)
    empty = sum(not segment(image, **options).labels.any() for image, _ in no)
    return f"{overlap:.3f}", f"{found} of {len(yes)}", f"{empty} of {len(no)}"


def ablation(pictures):
    whole_image = TRAINING_FREE.preprocessing.replace(brain_mask=False)
    without = {
        "Nothing": {},
        "Brain mask": {"recipe": TRAINING_FREE.replace(preprocessing=whole_image)},
        "Filling of rings": patch.object(locate, "fill_holes", lambda mask: mask),
        "Partly dark candidates": patch.object(locate, "_mixed", lambda *_: []),
        "Least thickness": {"picture_thickness": 0},
        "Symmetry": patch.object(locate, "_SYMMETRIC_WORTH", 1),
        "Clustering and notches": patch.object(run, "delineate", lambda _, c, *__: c.region * 1.0),
        "Notches": {"picture_notch": 0},
    }
    rows = []
    for title, removal in without.items():
        options = removal if isinstance(removal, dict) else {}
        with nullcontext() if options is removal else removal:
            rows.append((title, *cells(pictures, **options)))
    publish("cascade.md", "picture-ablation", table(("Left out", *COLUMNS), rows))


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
    rows = []
    for title, change in (moves | tones).items():
        move = moves.get(title, np.asarray)
        changed = [
            [(change(image), None if truth is None else move(truth) > 0.5) for image, truth in some]
            for some in pictures
        ]
        rows.append((title, *cells(changed)))
    for method in ("kmeans", "fcm-m2"):
        rows.append((f"Clustering step `{method}`", *cells(pictures, clustering=method)))
    for least in (0.8, 1.5):
        rows.append((f"`picture_prominence` {least}", *cells(pictures, picture_prominence=least)))
    publish("cascade.md", "variations", table(("Change", *COLUMNS), rows))


def main():
    plain = ([(image, None) for image in read_pictures("slices", kind)] for kind in ("yes", "no"))
    folders = [outlined_pictures(), *plain]
    rows = [(name, *cells([groups(some)[name] for some in folders])) for name in groups(())]
    rows.append(("All, with `fcm` instead", *cells(folders, recipe="fcm")))
    publish("cascade.md", "pictures", table(("Pictures", *COLUMNS), rows))
    for section in (ablation, variations):
        section([development(some) for some in folders])


if __name__ == "__main__":
    main()
