"""Say what the sequences could not show, and why a result deserves a look."""

from collections.abc import Collection

import numpy as np

from fuzzyseg.core.arrays import Mask
from fuzzyseg.core.imaging import components, dilate
from fuzzyseg.core.preprocessing.alignment import alignment_flags
from fuzzyseg.core.preprocessing.plausibility import NOT_A_HEAD, is_featureless
from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.core.tumor.cascade.grid import View
from fuzzyseg.core.tumor.cascade.identity import misnamed
from fuzzyseg.core.tumor.cascade.subdivide import Parts
from fuzzyseg.core.tumor.finding import DOES_NOT_ENHANCE, ESTIMATED_CORE

_NEARLY = 0.7  # of the least contrast
_FAINT = 2.5  # SD
_LEAST_AGREEMENT = 0.8  # Dice of the first and the refined outline
_LARGEST_SHARE = 0.25  # of the brain
_SAME_FOCUS = 2.0  # mm; parts that meet when grown by this are one focus
_SMALLEST = 3.0  # mL


def sequence_flags(view: View, tumor: Mask, given: Collection[str]) -> list[str]:
    if not view.images or is_featureless(
        next(iter(view.images.values())), view.brain, view.spacing
    ):
        return [NOT_A_HEAD]
    flags = alignment_flags(view.images, view.brain, view.spacing)
    odd = set() if "image" in given else misnamed(view, tumor)
    titles = [title for name, title in SEQUENCE_TITLES.items() if name in odd]
    if len(titles) == 1:
        flags.append(f"{titles[0]} does not look like that sequence; it may be misnamed.")
    elif titles:
        listed = f"{', '.join(titles[:-1])} and {titles[-1]}"
        flags.append(f"{listed} do not look like those sequences; they may be swapped.")
    if "flair" not in view.images:
        flags.append("Without FLAIR, oedema is hard to tell from fluid and grey matter.")
    return flags


def near_miss_flags(contrast: float, least: float) -> list[str]:
    """Flag an empty result that nearly found a tumour. Both levels are in SD."""
    if contrast < _NEARLY * least:
        return []
    return [f"One region fell just short of counting as a tumour ({contrast:.1f} SD)."]


def outline_flags(view: View, first: Mask, tumor: Mask, contrast: float) -> list[str]:
    """`first` is the outline before it was refined, and `contrast` is in SD."""
    flags = []
    if contrast < _FAINT:
        flags.append(f"The region is faint ({contrast:.1f} SD), so it may be normal tissue.")
    size = np.count_nonzero(tumor)
    if 2 * np.count_nonzero(first & tumor) < _LEAST_AGREEMENT * (np.count_nonzero(first) + size):
        flags.append("The outline moved far when it was refined, so its edge is uncertain.")
    if size > _LARGEST_SHARE * np.count_nonzero(view.brain):
        flags.append("The region fills over a quarter of the brain, so it may hold normal tissue.")
    if size * view.voxel_ml < _SMALLEST:
        flags.append(f"The region is under {_SMALLEST:g} mL, so it may be another kind of lesion.")
    if (count := len(components(dilate(tumor, _SAME_FOCUS, view.spacing))[1]) - 1) > 1:
        flags.append(f"There are {count} separate foci; check that each one is tumour.")
    return flags


def part_notes(parts: Parts) -> list[str]:
    lacks_uptake = parts.enhancing is not None and not parts.enhancing.any()
    return [DOES_NOT_ENHANCE] if lacks_uptake else []


def part_flags(parts: Parts) -> list[str]:
    return [ESTIMATED_CORE] if parts.estimated else []
