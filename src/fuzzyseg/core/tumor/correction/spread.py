"""How far the error that a hint lands in extends.

Each block gets a support, in rough log odds, for sharing the hint's mistake. People click in the
middle of an error, so the hint's distance from the current outline tells the error's size.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.imaging import (
    dilate,
    distance_to,
    fill_holes,
    gaussian,
    joined,
    opening,
)
from fuzzyseg.core.tumor.correction.likeness import Likeness, likeness

REACH = 60.0  # mm; one hint changes nothing farther away
_DEEPEST = 16.0  # mm; from farther than this, the outline says nothing of the error's size
_SURROUNDINGS = 10.0  # mm of tissue beyond a missed part, with which it is compared
_SMALLEST_MARK = 3.0  # mm round a hint that follow it in any case, so that it is never a speck
_NECK_RADIUS = 2.0  # mm; a change does not leak through anything thinner
_FEATURELESS = 0.2  # SD; a hint that stands out less than this has no edge to find
_CERTAIN = 3.0


class Temper(NamedTuple):
    benefit: float  # the support at the hint itself, before any evidence
    needed: float  # the likeness at which a block's look counts neither way
    range: float  # the support falls by 1 over this many times the error's radius


# Tumours are far less uniform than normal brain, so removing takes more evidence than adding.
ADDING, REMOVING = Temper(0.3, 0.5, 6.0), Temper(0.2, 0.7, 4.8)
# Oedema that a method has missed is faint, so a bold step would take normal tissue with it.
ADDING_EDEMA = Temper(0.15, 0.62, 4.5)


@dataclass(frozen=True)
class Scene:
    """The blocks round one hint. `right` ones have its label, and `open` ones may be given it."""

    tumor: bool
    channels: Array
    right: Mask
    open: Mask
    hinted: Mask
    opposed: Mask  # under earlier hints of the other kind
    spacing: Spacing


def support(scene: Scene, temper: Temper) -> Array:
    """Positive in the error that the hint lands in, and crossing zero at its edge."""
    depths = distance_to(scene.right, _DEEPEST, scene.spacing).clip(max=_DEEPEST)
    away = distance_to(scene.hinted, REACH, scene.spacing).clip(max=2 * REACH)
    depth = float(np.median(depths[scene.hinted]))

    look = _look(scene, depths, away, depth)
    radius = _radius(scene, look, away, depth)
    score = temper.benefit - away / (temper.range * (radius + 0.7))
    if look:
        # A broad error is a whole lesion, whose edge is fainter than its middle.
        needed = temper.needed - 0.3 * radius / _DEEPEST
        score += look.contrast * np.clip(look.shares - needed, -0.7, 0.5)
    # The error is no deeper than the hint, and most likely hugs the outline and fills its hollows.
    score -= 1.2 * np.maximum(depths - depth, 0) / (depth + 2)
    score += 1.2 * gaussian(scene.right, 3.0, scene.spacing)
    if scene.opposed.any():
        opposed = distance_to(scene.opposed, REACH / 2, scene.spacing)
        score -= 2 * np.clip(1 - opposed / np.maximum(away, 1), 0, 1)

    score[_false_island(scene, depths, depth)] = _CERTAIN
    mark = away < min(depth, _SMALLEST_MARK)
    score[mark] = score[mark].clip(min=0.5)
    score[~(scene.open | scene.right)] = -_CERTAIN
    return _connected(scene, score.clip(-_CERTAIN, _CERTAIN), mark)


def _look(scene: Scene, depths: Array, away: Array, depth: float) -> Likeness | None:
    patch = scene.open & (away <= max(depth / 4, 2.1))
    surroundings = scene.open & ~patch & (away < REACH)
    if scene.tumor:
        surroundings &= depths <= depth + _SURROUNDINGS
    look = likeness(scene.channels, patch, surroundings, scene.right)
    if look and scene.tumor:  # necrosis looks unlike the tumour that encloses it
        alike = (look.shares > 0.5) | scene.right
        look.shares[fill_holes(alike) & ~alike] = 0.8
    return look


def _radius(scene: Scene, look: Likeness | None, away: Array, depth: float) -> float:
    """A missed part ends at the outline or where other tissue begins, whichever is nearer."""
    if not scene.tumor:
        return depth
    if not look or look.contrast < _FEATURELESS:
        return min(depth, _SMALLEST_MARK)
    unlike = np.sort(away[scene.open & (away < depth) & (look.shares < 0.5)])
    stray = 3 ** (away.ndim - 1)  # so few blocks may be noise or a vessel
    return float(unlike[stray]) if unlike.size > stray else depth


def _false_island(scene: Scene, depths: Array, depth: float) -> Mask:
    """A lesser, separate piece goes whole, unless the hint only trims its edge."""
    if not scene.tumor:
        island = joined(scene.open, scene.hinted)
        lesser = island.sum() < scene.open.sum() / 2
        if lesser and depth >= 0.4 * depths[island].max() and not scene.opposed[island].any():
            return dilate(island, 1.5, (1,) * island.ndim)
    return np.zeros_like(scene.open)


def _connected(scene: Scene, score: Array, mark: Mask) -> Array:
    """Withdraw the support of whatever no thick path joins to the hint."""
    likely = score > 0
    # A thin shell on the tumour is thick with the tumour behind it.
    backed = likely | scene.right if scene.tumor else likely
    thick = opening(backed, _NECK_RADIUS, scene.spacing) & likely
    reached = joined((thick | mark) & scene.open, scene.hinted)
    return np.where(dilate(reached, 1.5, (1,) * score.ndim), score, np.minimum(score, -0.5))
