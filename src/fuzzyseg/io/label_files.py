"""Reading label images in any format, with what is known of their convention."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.conventions import BINARY, BRATS2023, Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.imaging import bounding_box, paste
from fuzzyseg.core.label_names import (
    convention_from_names,
    convention_named,
    is_default_name,
    tissue_named,
)
from fuzzyseg.core.tissues import TUMOR_TISSUES, Tissue
from fuzzyseg.io import challenges, datasets, formats
from fuzzyseg.io.images import mark_of, open_image
from fuzzyseg.io.marks import Mark, checksum_of
from fuzzyseg.io.volume import Volume
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.labels import LabelMap, conventions_fitting, values_in
from fuzzyseg.pipeline.prepare import finite
from fuzzyseg.pipeline.source import Source

_NEARLY_WHOLE = 0.05  # scaling through a small integer type leaves values such as 0.9882
_MOST_LABELS = 32  # different values; a file with more is a scan or an atlas
_MOST_TISSUES = 4
_FAINTEST_WHITE = 16  # a picture's smaller values are label numbers, not shades
_MOST_GREY = 0.35  # the share of a lossy or smoothed mask that may be neither black nor white
_NESTED = 0.9  # the share of a region that must lie in the next larger one


class NotLabels(InputError):
    """The file is a scan or a probability map."""


def read_labels(path: Path, *, as_truth: bool = False) -> LabelMap:
    """Read labels. A challenge's own file name settles their convention only `as_truth`."""
    name, path = path.name, formats.unwrapped(path)
    if path.is_dir():
        raise InputError(f"{name} is a folder; give the file of labels in it.")
    found = labels_of(open_image(Source(path)), name, path if formats.is_picture(path) else None)
    found = replace(found, path=path)
    official = challenges.official_truth(path.with_name(name).absolute()) if as_truth else None
    found = replace(found, challenge=official.challenge) if official else found
    return _with_surroundings(found, path, official) if found.guessed else found


def labels_of(volume: Volume, name: str, picture: Path | None = None) -> LabelMap:
    """Take an image as labels, in the convention that it records or that its values suggest."""
    recorded = _recorded(volume.mark)
    names: dict[int, str] = {}
    if picture:
        labels, named = _picture_labels(picture, bool(volume.mark)), None
    else:
        labels, named, names = _volume_labels(volume, name, recorded)
    values = values_in(labels)
    if len(values) > _MOST_LABELS and not volume.mark:
        raise _not_labels(name)
    if values == [255] and not names:
        labels, values = labels // np.uint8(255), [1]
    # An empty volume has missed the core and the enhancing part too, whatever its convention.
    usual = conventions_fitting(values) if values or picture else (BRATS2023,)
    usual = (BINARY,) if picture and len(values) < 2 else usual
    found = LabelMap(
        labels, volume.grid, name, usual, True, remarks=() if picture else volume.flags
    )
    if named is None and not all(map(is_default_name, names.values())):
        return replace(found, candidates=(), guessed=False, segment_names=tuple(names.items()))
    # Other tools copy headers, so even our own record may describe different voxels.
    return found.following(next((c for c in (named, recorded) if c and c.allows(values)), None))


def read_brain_mask(path: Path, grid: Grid) -> Mask:
    """The non-zero voxels of a file that lies on `grid`."""
    return read_labels(path).placed_on(grid, "the scan").labels != 0


def whole_labels(stored: Array, name: str) -> Array:
    """Unsigned integers, from any array whose values are all nearly whole."""
    if stored.dtype == np.uint8:
        return stored
    box = bounding_box(stored)
    part = finite(stored[box])
    rounded = np.rint(part) if part.dtype.kind == "f" else part.astype(np.int64)
    if part.size and (
        np.abs(part - rounded).max() > _NEARLY_WHOLE or rounded.min() < 0 or rounded.max() > 65535
    ):
        raise _not_labels(name)
    dtype = np.uint8 if not part.size or rounded.max() < 256 else np.uint16
    return paste(rounded.astype(dtype), box, stored.shape)


def is_unedited_result(path: Path) -> bool:
    """Whether the file is a method's output as it came, which is no one's work and no truth."""
    if not ((mark := mark_of(path)) and mark.checksum):
        return False
    try:
        labels = read_labels(path)
    except InputError:
        return False
    is_renamed = _recorded(mark) not in (None, *labels.candidates)
    return mark.checksum == checksum_of(labels.labels) and not is_renamed


def _recorded(mark: Mark | None) -> Convention | None:
    try:
        return convention_named(mark.convention) if mark else None
    except InputError:  # it was unknown when the file was written
        return None


def _with_surroundings(
    found: LabelMap, path: Path, official: challenges.Collection | None
) -> LabelMap:
    """What a dataset.json, or a challenge's name for its own truth, adds to the values."""
    values, dataset = values_in(found.labels), datasets.dataset_of(path)
    listed = dataset.convention_of(path) if dataset else None
    listed = listed if listed and listed.allows(values) else None
    is_mask = values == [1] or (len(values) < 2 and formats.is_picture(path))
    applies = dataset and listed and dataset.describes(path)
    if applies and (not is_mask or datasets.is_split(path.parent)):
        return found.following(listed)
    if is_mask:
        return found
    own = official.conventions if official and not dataset else ()
    if fitting := tuple(each for each in own if each.allows(values)):
        return replace(found, candidates=fitting, guessed=False)
    if listed and listed != BINARY and values:  # it lies nearby, and may or may not apply
        return replace(found, candidates=tuple(dict.fromkeys([*found.candidates, listed])))
    return found


def _volume_labels(
    volume: Volume, name: str, recorded: Convention | None
) -> tuple[Array, Convention | None, dict[int, str]]:
    """The labels, their convention if the file tells it, and the names of its segments."""
    if volume.count > _MOST_LABELS or (volume.count not in (1, 3) and not volume.segments):
        raise NotLabels(
            f"{name} holds {volume.count} volumes; labels need one, or three nested regions."
        )
    channels = [whole_labels(each, name) for each in volume.read()]
    if not volume.segments:
        if volume.count == 1:
            return channels[0], None, {}
        return _nested(channels, name), BRATS2023, {}
    try:
        masks = [channels[each.channel] == each.value for each in volume.segments]
    except IndexError:
        raise InputError(f"{name} lists a segment that it does not hold.") from None
    tissues = [tissue_named(each.name) for each in volume.segments]
    own = [each.value if volume.count == 1 else n for n, each in enumerate(volume.segments, 1)]
    convention: Convention | None
    if recorded and tissues == list(recorded.tissues.values()):
        own, convention = list(recorded.tissues), recorded
    else:
        convention = _named_segments(volume, masks, own)
    names = {value: each.name for value, each in zip(own, volume.segments, strict=True)}
    if volume.count == 1 and own == [each.value for each in volume.segments]:
        return channels[0], convention, names
    labels = np.zeros(volume.grid.shape, np.uint8 if max(own) < 256 else np.uint16)
    # Tumour lies over anatomy, and a region inside a larger one stays visible.
    order = [
        (t is not Tissue.OTHER, -np.count_nonzero(m)) for t, m in zip(tissues, masks, strict=True)
    ]
    for index in sorted(range(len(own)), key=order.__getitem__):
        labels[masks[index]] = own[index]
    return labels, convention, names


def _named_segments(volume: Volume, masks: list[Mask], values: list[int]) -> Convention | None:
    """Each segment stands for its own value and, if segments overlap, for those inside it."""
    members: dict[str, set[int]] = {}
    tumors = [tissue_named(each.name) in (None, *TUMOR_TISSUES) for each in volume.segments]
    for segment, mask, is_tumor in zip(volume.segments, masks, tumors, strict=True):
        members.setdefault(segment.name, set()).update(
            value
            for value, other, is_part in zip(values, masks, tumors, strict=True)
            if other is mask or (is_tumor and is_part and _lies_in(other, mask, empty=False))
        )
    return convention_from_names(members)


def _nested(channels: list[Array], name: str) -> Array:
    """Whole tumour, core and enhancing tumour in any order, as MONAI's networks write them."""
    if max(len(values_in(each)) for each in channels) > 1:
        raise _not_labels(name)
    enhancing, core, whole = sorted((each != 0 for each in channels), key=np.count_nonzero)
    if not (_lies_in(enhancing, core) and _lies_in(core, whole)):
        raise InputError(
            f"The three channels of {name} are not nested as WT, TC and ET are; merge them into "
            "one volume of labels."
        )
    return BRATS2023.encode({"WT": whole | core | enhancing, "TC": core, "ET": enhancing})


def _lies_in(inner: Mask, outer: Mask, empty: bool = True) -> bool:
    size = np.count_nonzero(inner)
    return bool(np.count_nonzero(inner & outer) >= _NESTED * size) if size else empty


def _picture_labels(path: Path, is_ours: bool) -> Array:
    """Undoes the grey that JPEG or anti-aliasing puts round a white mask."""
    from fuzzyseg.io import pictures

    pixels, is_lossy = pictures.read_label_picture(path), pictures.is_lossy(path)
    peak = float(pixels.max())
    if is_ours or not peak or (len(np.unique(pixels)) <= _MOST_TISSUES + 1 and not is_lossy):
        return whole_labels(pixels, path.name)
    if peak < _FAINTEST_WHITE and is_lossy:
        raise InputError(f"{path.name} is a JPEG, which cannot keep values this small; use PNG.")
    visible = pixels[pixels > 0.2 * peak]
    if (visible < 0.8 * peak).mean() > _MOST_GREY:
        raise _not_labels(path.name)
    return (pixels > peak / 2).astype(np.uint8)


def _not_labels(name: str) -> NotLabels:
    return NotLabels(f"{name} is a probability map or an image, not labels; threshold it first.")
