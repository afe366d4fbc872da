"""Each lesion's volumes, centre, location and diameters."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fuzzyseg.core.arrays import Array, Box, Mask, Spacing
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.evaluation.diameters import Diameters, diameters
from fuzzyseg.core.evaluation.location import Atlas, Location
from fuzzyseg.core.imaging import bounding_box, components, dilate, fill_holes, opening
from fuzzyseg.core.network.heads import Anatomy
from fuzzyseg.core.network.model import shipped_model
from fuzzyseg.core.preprocessing.plausibility import is_plausible_voxel
from fuzzyseg.core.progress import checkpoint
from fuzzyseg.core.tissues import Tissue
from fuzzyseg.core.words import html_table
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.prepare import finite
from fuzzyseg.pipeline.scan import Scan

_SPECK = 10.0  # mm³; anything smaller is counted in the totals, but is no lesion of its own
_MOST_LESIONS = 200
_NARROWEST_HEAD = 130.0  # mm; a narrower image is a crop, whose middle is not the head's
_MIDLINE = 10.0  # mm to each side of the image's middle
_THINNEST = 60.0  # mm; a thinner slab shows too little to tell the parts of the brain
_CYST_RADIUS = 3.0  # mm


@dataclass(frozen=True, eq=False)
class Lesion:
    """A connected part of the tumour."""

    volumes: dict[str, float]  # mL, by region
    center: tuple[float, ...]  # RAS millimetres
    side: str | None  # "left", "right" or "midline"; None if the file cannot tell
    foci: tuple[Diameters, ...]  # the largest product first
    measured_on: str  # the region whose diameters those are: ET, or WT if the labels have no ET
    location: Location | None  # known only with the scan
    voxels: Array = field(repr=False)  # (n, 3)

    @property
    def voxel(self) -> tuple[int, ...]:
        """One of its own, near its centre."""
        offsets = self.voxels - self.voxels.mean(axis=0)
        return tuple(self.voxels[np.square(offsets).sum(axis=1).argmin()].tolist())

    @property
    def sum_of_products(self) -> float:
        return sum(each.product for each in self.foci if each.is_measurable)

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
            "sum_of_products_mm2": self.sum_of_products,
        } | self._location_columns()

    def _location_columns(self) -> dict[str, Any]:
        if (location := self.location) is None:
            return {}
        return {
            "location": location.text,
            "crosses_midline": location.crosses_midline,
            "to_ventricles_mm": location.to_ventricles,
            **{f"{name.replace(' ', '_')}_share": each for name, each in location.shares.items()},
        }


class Lesions(list[Lesion]):
    """The largest first. `midline_shift` is in mm towards the patient's left, if it is known."""

    midline_shift: float | None = None

    def rows(self) -> list[dict[str, Any]]:
        """One row a lesion, as ``pandas.DataFrame`` takes them."""
        return [{"lesion": number, **each.row()} for number, each in enumerate(self, 1)]

    def __repr__(self) -> str:
        sizes = ", ".join(f"{each.volume:.1f} mL" for each in self[:5])
        return f"<Lesions: {sizes or 'none'}{', …' * (len(self) > 5)}>"

    def _repr_html_(self) -> str:
        return html_table(self.rows() or [{"No lesion": ""}])


def measure_lesions(labels: LabelMap, atlas: Atlas | None = None, gap: float = 0) -> Lesions:
    """Measure each lesion. With no `atlas` of the head, sides go by the middle of the image.

    Parts that lie within `gap` mm of each other are one lesion.
    """
    grid, convention = labels.grid, labels.convention()
    if len(grid.shape) != 3 or grid.spacing is None:
        raise InputError(
            f"{labels.name} is not a volume with a voxel size, so it has no millimetres."
        )
    affine = np.diag([*grid.spacing, 1.0]) if grid.affine is None else grid.affine
    crop, voxel = bounding_box(labels.labels), math.prod(grid.spacing)
    masks, widest = convention.masks(labels.labels[crop]), convention.regions[0]
    cavity = convention.where(labels.labels[crop], Tissue.CAVITY)
    parts = components(dilate(masks[widest], gap / 2, grid.spacing) if gap else masks[widest])[0]
    parts *= masks[widest]
    sizes, lesions = np.bincount(parts[parts > 0], minlength=1), Lesions()
    lesions.midline_shift = atlas.midline_shift if atlas else None
    for number in np.argsort(-sizes, kind="stable")[:_MOST_LESIONS]:
        if sizes[number] * voxel < _SPECK:
            break
        checkpoint()
        box = bounding_box(parts == number, 1)
        own = {name: mask[box] & (parts[box] == number) for name, mask in masks.items()}
        corner = _corner(crop) + _corner(box)
        voxels = np.argwhere(own[widest]) + corner
        center = (affine @ [*voxels.mean(axis=0), 1])[:3]
        volumes = {name: int(np.count_nonzero(mask)) * voxel / 1000 for name, mask in own.items()}
        location = atlas.locate(voxels, volumes[widest]) if atlas else None
        side = location.side if location else _side(center[0], grid)
        region = "ET" if "ET" in own else widest
        hollow = cavity[box] | _cysts(own, grid.spacing) if "TC" in own else cavity[box]
        foci = _foci(own[region], own.get("TC", own[region]), hollow, corner, affine, grid.spacing)
        lesions.append(
            Lesion(volumes, tuple(center.tolist()), side, foci, region, location, voxels)
        )
    return lesions


def atlas_of(scan: Scan) -> Atlas | None:
    """None for a picture, a thin slab, or a volume that does not say where left is."""
    grid = scan.grid
    if len(grid.shape) != 3 or not (grid.oriented and grid.spacing):
        return None
    if min(np.multiply(grid.shape, grid.spacing)) < _THINNEST or not is_plausible_voxel(
        grid.spacing
    ):
        return None
    name = next((each for each in ("t1", "t1ce") if each in scan.sequences), scan.primary)
    return Atlas(Anatomy(shipped_model(), finite(scan.sequences[name]), grid.spacing), grid.spacing)


def _cysts(regions: dict[str, Mask], spacing: Spacing) -> Mask:
    """What the core encloses and is no tumour at all, as an unlabelled cavity is."""
    box = bounding_box(core := regions["TC"])
    enclosed = np.zeros_like(core)
    for plane, own in zip(enclosed[box], core[box], strict=True):
        plane[:] = fill_holes(own)
    return opening(enclosed & ~next(iter(regions.values())), _CYST_RADIUS, spacing)


def _foci(
    marked: Mask, solid: Mask, hollow: Mask, corner: Array, affine: Array, spacing: Spacing
) -> tuple[Diameters, ...]:
    """Enhancing parts that one core joins are one focus, measured across its necrotic centre."""
    parts, found, in_plane = components(solid)[0], [], np.linalg.qr(affine[:3, 1:3]).R
    sizes = np.bincount(parts[marked], minlength=1)
    for number in np.flatnonzero(sizes * math.prod(spacing) >= _SPECK):
        box = bounding_box(parts == number)
        own = parts[box] == number
        each = diameters(marked[box] & own, own, hollow[box], in_plane, spacing)
        start = corner + _corner(box)
        found.append(each._replace(ends=each.ends + start, voxels=np.argwhere(own) + start))
    return tuple(sorted(found, key=lambda each: -each.product))


def _corner(box: Box) -> Array:
    return np.array([part.start for part in box])


def _side(to_right: float, grid: Grid) -> str | None:
    """By the middle of the image, unless that is a crop or does not say where left is."""
    if not grid.oriented or grid.affine is None or grid.spacing is None:
        return None
    if grid.shape[2] * grid.spacing[2] < _NARROWEST_HEAD:
        return None
    offset = to_right - grid.affine[0] @ [*(np.array(grid.shape) - 1) / 2, 1]
    return "midline" if abs(offset) <= _MIDLINE else "right" if offset > 0 else "left"
