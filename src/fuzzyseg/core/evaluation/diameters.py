"""RANO's two diameters of a lesion in the axial plane."""

from typing import NamedTuple

import numpy as np

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.imaging import components, dilate, opening

MEASURABLE = 10.0  # mm that both diameters must reach
_TIE = 0.25  # mm; of diameters this close to the longest, the one with the larger product wins
_STATION = 0.25  # mm between the perpendiculars that are tried
_MOST_RIVALS = 12
_THICK = 5.0  # mm; on thicker slices, both diameters must reach twice the thickness
_NODULE_RADIUS = 2.5  # mm; what is thinner beside a cavity is its wall
_MOST_POINTS, _SAMPLES = 100, 48  # of an outline, and along each chord between two of them
_SQUARE = 0.1  # the cosine of an angle that counts as right


class Diameters(NamedTuple):
    longest: float  # mm
    perpendicular: float  # mm
    ends: Array  # (2 diameters, 2 ends, 3 axes), as fractional indices
    is_measurable: bool = False
    voxels: Array = np.zeros((0, 3))  # of the focus that was measured

    @property
    def product(self) -> float:
        return self.longest * self.perpendicular


def diameters(
    lesion: Mask, solid: Mask, hollow: Mask, in_plane: Array, spacing: Spacing
) -> Diameters:
    """Measure `lesion` from edge to edge, within one piece of `solid` on one slice.

    No diameter crosses the `hollow`, a cavity or a cyst. `in_plane` is the 2 × 2 matrix from a
    step along rows and columns to millimetres.
    """
    found = (
        _beside(hollow, lesion, solid, in_plane, spacing)
        if hollow.any()
        else _across(lesion, solid, in_plane)
    )
    least = least_measurable(spacing[0])
    slices = np.count_nonzero(lesion.any(axis=(1, 2)))
    return found._replace(is_measurable=bool(found.perpendicular >= least and slices > 1))


def least_measurable(thickness: float) -> float:
    """The millimetres that both diameters must reach, on slices this thick."""
    return 2 * thickness if thickness > _THICK else MEASURABLE


def _across(lesion: Mask, solid: Mask, in_plane: Array) -> Diameters:
    pieces = []
    for index in np.flatnonzero(lesion.any(axis=(1, 2))).tolist():
        parts = components(solid[index])[0]
        for part in np.unique(parts[lesion[index]]):
            points = _outline(lesion[index] & (parts == part)) @ in_plane.T
            pieces.append((np.linalg.norm(np.ptp(points, axis=0)), index, points))
    chords, longest = [], 0.0
    for bound, index, points in sorted(pieces, key=lambda piece: -piece[0]):
        if bound < longest - _TIE:  # no chord is longer than its piece's diagonal
            break
        gaps = np.linalg.norm(points[:, np.newaxis] - points, axis=2)
        longest = max(longest, float(gaps.max()))
        first, second = np.unravel_index(gaps.argmax(), gaps.shape)
        chords.append((float(gaps.max()), index, points, points[[first, second]]))
    rivals = sorted((each for each in chords if each[0] >= longest - _TIE), key=lambda c: -c[0])
    measured = []
    for length, index, points, chord in rivals[:_MOST_RIVALS]:
        across = _longest_perpendicular(points, chord)
        ends = np.stack([chord, across]) @ np.linalg.inv(in_plane).T
        width = min(float(np.linalg.norm(across[1] - across[0])), length)
        measured.append(Diameters(length, width, np.insert(ends, 0, index, axis=2)))
    return max(measured, key=lambda each: each.product)


def _beside(
    hollow: Mask, lesion: Mask, solid: Mask, in_plane: Array, spacing: Spacing
) -> Diameters:
    """Only a nodule in a cavity's wall has a size. With none, it is the wall's own thickness."""
    # Above and below a cavity its wall lies along the slice, where it would look like a disc.
    twice = opening(solid & np.pad(solid[1:], [(0, 1), (0, 0), (0, 0)]), _NODULE_RADIUS, spacing)
    twice[1:] |= twice[:-1].copy()
    nodules, found = solid & dilate(twice, _NODULE_RADIUS / 2, spacing), []
    areas = hollow.sum(axis=(1, 2), keepdims=True)
    measured = nodules if (nodules & lesion).any() else solid & (areas == areas.max())
    for index in np.flatnonzero((measured & lesion).any(axis=(1, 2))).tolist():
        parts = components(measured[index])[0]
        for part in np.unique(parts[measured[index] & lesion[index]]):
            points = _outline(lesion[index] & (parts == part))
            ends = _clear_chords(
                points[:: len(points) // _MOST_POINTS + 1], hollow[index], in_plane
            )
            lengths = np.linalg.norm((ends[:, 1] - ends[:, 0]) @ in_plane.T, axis=1).tolist()
            found.append(Diameters(lengths[0], lengths[1], np.insert(ends, 0, index, axis=2)))
    return max(found, key=lambda each: each.product) if found else _across(lesion, solid, in_plane)


def _clear_chords(points: Array, hollow: Mask, in_plane: Array) -> Array:
    """The longest chord that keeps out of the hollow, and the longest such one across it."""
    chords = points[np.transpose(np.triu_indices(len(points)))]
    shares = np.linspace(0.05, 0.95, _SAMPLES)[:, np.newaxis, np.newaxis]
    passed = np.rint(chords[:, 0] + shares * (chords[:, 1] - chords[:, 0])).astype(int)
    passed = passed.clip(0, np.subtract(hollow.shape, 1))
    chords = chords[
        ~hollow[passed[..., 0], passed[..., 1]].any(axis=0)
        | (chords[:, 0] == chords[:, 1]).all(axis=1)
    ]
    ends = chords @ in_plane.T
    lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    longest = int(lengths.argmax())
    along = (ends[longest, 1] - ends[longest, 0]) / max(lengths[longest], 1e-9)
    places, heights = ((ends - ends[longest, 0]) @ np.array([along, [-along[1], along[0]]]).T).T
    crosses = (
        (heights[0] * heights[1] <= 0) & (places.min(0) >= 0) & (places.max(0) <= lengths[longest])
    )
    is_square = np.abs(places[1] - places[0]) <= _SQUARE * lengths
    return chords[[longest, int((lengths * (crosses & is_square)).argmax())]]


def _outline(mask: Mask) -> Array:
    """The middle of each edge between a pixel of the mask and one outside it, as (n, 2)."""
    padded = np.pad(mask, 1)
    between_rows = np.argwhere(padded[1:] != padded[:-1]) - np.array([0.5, 1])
    between_columns = np.argwhere(padded[:, 1:] != padded[:, :-1]) - np.array([1, 0.5])
    return np.concatenate([between_rows, between_columns])


def _longest_perpendicular(points: Array, chord: Array) -> Array:
    along = (chord[1] - chord[0]) / np.linalg.norm(chord[1] - chord[0])
    across = np.array([-along[1], along[0]])
    places, heights = points @ along, points @ across
    # An outline point counts for a perpendicular that passes within half their usual distance.
    gaps = np.linalg.norm(points[:, np.newaxis] - points, axis=2)
    np.fill_diagonal(gaps, np.inf)
    stations = np.arange(places.min(), places.max() + _STATION, _STATION)
    near = np.abs(places - stations[:, np.newaxis]) <= 0.5 * gaps.min(axis=1).max() + 1e-6
    tops, bottoms = np.where(near, heights, -np.inf).max(1), np.where(near, heights, np.inf).min(1)
    best = int((tops - bottoms).argmax())
    return stations[best] * along + np.outer([bottoms[best], tops[best]], across)
