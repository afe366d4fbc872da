"""What the public functions accept, and how each kind becomes a scan or labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel.spatialimages import SpatialImage

from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.label_names import convention_named
from fuzzyseg.core.sequences import SEQUENCE_TITLES, UNKNOWN_SEQUENCE
from fuzzyseg.io import nifti
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.cases import read_scan, scan_of
from fuzzyseg.io.discovery import find_case, find_cases
from fuzzyseg.io.label_files import labels_of, read_labels
from fuzzyseg.io.recipes import load_recipe
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.result import Result
from fuzzyseg.pipeline.scan import Scan, checked_image

ScanLike = Scan | Case | str | Path | SpatialImage
LabelsLike = Result | LabelMap | str | Path | SpatialImage
CasesLike = str | Path | Sequence[Case]
MethodLike = str | Path | Recipe
ConventionLike = str | Convention | None


def as_scan(scan: ScanLike, register: bool = True) -> Scan:
    if isinstance(scan, Scan):
        return scan if register else scan.trusted()
    if isinstance(scan, SpatialImage):
        return scan_of_images({UNKNOWN_SEQUENCE: scan}, register)
    return read_scan(scan if isinstance(scan, Case) else find_case(Path(scan)), register=register)


def scan_of_images(images: Mapping[str, Any], register: bool = True) -> Scan:
    """Make a scan from one nibabel image for each sequence."""
    volumes = {name: nifti.volume_of(images[name]) for name in SEQUENCE_TITLES if name in images}
    if any(each.count > 1 for each in volumes.values()):
        raise InputError("An image has several volumes; give each sequence as an image of its own.")
    return scan_of(volumes, [each.read()[0] for each in volumes.values()], register)


def placed(array: Any, affine: Any) -> SpatialImage:
    array, matrix = checked_image(array), np.asarray(affine, float)
    if matrix.shape != (4, 4) or array.ndim != 3 or not np.isfinite(matrix).all():
        raise InputError("An affine is a finite 4 × 4 matrix, and goes with 3-D arrays.")
    if np.linalg.matrix_rank(matrix[:3, :3]) < 3:
        raise InputError("The affine is singular, so the voxels have no size or place.")
    image = nib.Nifti1Image(array, matrix, dtype=array.dtype)
    image.header.set_xyzt_units("mm")
    return image


def as_labels(
    labels: LabelsLike, convention: ConventionLike = None, as_truth: bool = False
) -> LabelMap:
    if isinstance(labels, Result):
        labels = LabelMap.of(labels)
    elif isinstance(labels, SpatialImage):
        labels = labels_of(nifti.volume_of(labels), "the truth" if as_truth else "the image")
    elif not isinstance(labels, LabelMap):
        labels = read_labels(Path(labels), as_truth=as_truth)
    return labels.following(as_convention(convention))


def as_convention(convention: ConventionLike) -> Convention | None:
    return convention_named(convention) if isinstance(convention, str) else convention


def as_cases(cases: CasesLike, skip: Sequence[Path] = ()) -> Sequence[Case]:
    return find_cases(Path(cases), skip) if isinstance(cases, str | Path) else cases


def as_recipe(method: MethodLike, published: bool = False) -> Recipe:
    """A method's name, a recipe, or a recipe's file."""
    if isinstance(method, Recipe):
        return method
    if isinstance(method, Path) or method.lower().endswith(".json"):
        return load_recipe(method)
    return Recipe.published(method) if published else Recipe.of(method)


def named_recipes(methods: Sequence[MethodLike], published: bool) -> list[tuple[str, Recipe]]:
    """A recipe from a file is named after that. `auto` has no published form to take."""
    named = []
    for method in [methods] if isinstance(methods, MethodLike) else dict.fromkeys(methods):
        recipe = as_recipe(method)
        if is_name := isinstance(method, str) and not method.lower().endswith(".json"):
            recipe = as_recipe(method, published and recipe.row.published is not None)
        name = recipe.method if is_name or isinstance(method, Recipe) else Path(method).stem
        named.append((name + "-published" * (is_name and recipe != as_recipe(method)), recipe))
    return named
