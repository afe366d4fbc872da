"""Each lesion's volumes, centre, side and diameters."""

import html
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fuzzyseg.core.arrays import Array, Box, Mask
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.evaluation.diameters import Diameters, diameters
from fuzzyseg.core.imaging import bounding_box, components
from fuzzyseg.core.progress import checkpoint
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.labels import LabelMap

_SPECK = 10.0  # mm³; anything smaller is counted in the totals, but is no lesion of its own
_MOST_LESIONS = 200
_NARROWEST_HEAD = 130.0  # mm; a narrower image is a crop, whose middle is not the head's
_MIDLINE = {True: 4.0, False: 10.0}  # mm to each side, by whether the brain is known


@dataclass(frozen=True)
class Lesion:
    """A connected part of the tumour."""

    volumes: dict[str, float]  # mL, by region
    center: tuple[float, ...]  # RAS millimetres
    side: str | None  # "left", "right" or "midline"; None if the file cannot tell
    foci: tuple[Diameters, ...]  # the largest product first
    measured_on: str  # the region whose diameters those are: ET, or WT if the labels have no ET
    voxel: tuple[int, ...]  # one of its own, near its centre

    @property
    def volume(self) -> float:
        """Of its widest region."""
        return next(iter(self.volumes.values()))

    def row(self) -> dict[str, Any]:
        first = self.foci[0] if self.foci else None
        return {
            **{f"{region}_ml": volume for region, volume in self.volumes.items()},
            **{f"center_{axis}_mm": at for axis, at in zip("ras", self.center, strict=True)},
            "side": self.side,
            "diameters_of": self.measured_on if first else None,
            "longest_mm": first and first.longest,
            "perpendicular_mm": first and first.perpendicular,
            "product_mm2": first and first.product,
            "measurable": first and first.is_measurable,
            "sum_of_products_mm2": sum(each.product for each in self.foci if each.is_measurable),
        }


class Lesions(list[Lesion]):
    """The largest first."""

    def rows(self) -> list[dict[str, Any]]:
        """One row a lesion, as ``pandas.DataFrame`` takes them."""
        return [{"lesion": number, **each.row()} for number, each in enumerate(self, 1)]

    def __repr__(self) -> str:
        sizes = ", ".join(f"{each.volume:.1f} mL" for each in self[:5])
        return f"<Lesions: {sizes or 'none'}{', …' * (len(self) > 5)}>"

    def _repr_html_(self) -> str:
        rows = self.rows()
        lines = [rows[0], *(map(shown, row.values()) for row in rows)] if rows else [["No lesion"]]
        cells = ("".join(f"<td>{html.escape(cell)}</td>" for cell in line) for line in lines)
        return f"<table>{''.join(f'<tr>{line}</tr>' for line in cells)}</table>"


def shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "–" if value is None else f"{value:.1f}" if isinstance(value, float) else str(value)


def measure_lesions(labels: LabelMap, brain: Mask | None = None) -> Lesions:
    """Measure each lesion. Sides go by the middle of the `brain`, or else of the image."""
    grid, convention = labels.grid, labels.convention()
    if len(grid.shape) != 3 or grid.spacing is None:
        raise InputError(
            f"{labels.name} is not a volume with a voxel size, so it has no millimetres."
        )
    affine = np.diag([*grid.spacing, 1.0]) if grid.affine is None else grid.affine
    in_plane = np.linalg.qr(affine[:3, 1:3]).R
    crop, voxel = bounding_box(labels.labels), math.prod(grid.spacing)
    masks = convention.masks(labels.labels[crop])
    parts, sizes = components(masks[widest := convention.regions[0]])
    middle, lesions = _middle(grid, brain), Lesions()
    for number in np.argsort(-sizes, kind="stable")[:_MOST_LESIONS]:
        if sizes[number] * voxel < _SPECK:
            break
        checkpoint()
        box = bounding_box(parts == number)
        own = {name: mask[box] & (parts[box] == number) for name, mask in masks.items()}
        corner = _corner(crop) + _corner(box)
        voxels = np.argwhere(own[widest]) + corner
        center = (affine @ [*voxels.mean(axis=0), 1])[:3]
        side = None if middle is None else _side(center[0] - middle, _MIDLINE[brain is not None])
        nearest = voxels[np.square((voxels - voxels.mean(axis=0)) * grid.spacing).sum(1).argmin()]
        region = "ET" if "ET" in own else widest
        foci = _foci(own[region], own.get("TC", own[region]), corner, in_plane, voxel)
        volumes = {name: int(np.count_nonzero(mask)) * voxel / 1000 for name, mask in own.items()}
        lesions.append(
            Lesion(volumes, tuple(center.tolist()), side, foci, region, tuple(nearest.tolist()))
        )
    return lesions


def _foci(
    marked: Mask, solid: Mask, corner: Array, in_plane: Array, voxel: float
) -> tuple[Diameters, ...]:
    """Enhancing parts that one core joins are one focus, measured across its necrotic centre."""
    parts, found = components(solid)[0], []
    sizes = np.bincount(parts[marked], minlength=1)
    for number in np.flatnonzero(sizes * voxel >= _SPECK):
        box = bounding_box(parts == number)
        own = parts[box] == number
        each = diameters(marked[box] & own, own, in_plane)
        found.append(each._replace(ends=each.ends + corner + _corner(box)))
    return tuple(sorted(found, key=lambda each: -each.product))


def _corner(box: Box) -> Array:
    return np.array([part.start for part in box])


def _middle(grid: Grid, brain: Mask | None) -> float | None:
    """Where the midline lies along the world's left–right axis."""
    if not grid.oriented or grid.affine is None or grid.spacing is None:
        return None
    if brain is not None:
        index = np.argwhere(brain[::2, ::2, ::2]).mean(axis=0) * 2
    elif grid.shape[2] * grid.spacing[2] >= _NARROWEST_HEAD:
        index = (np.array(grid.shape) - 1) / 2
    else:
        return None
    return float(grid.affine[0] @ [*index, 1])


def _side(to_right: float, margin: float) -> str:
    return "midline" if abs(to_right) <= margin else "right" if to_right > 0 else "left"
