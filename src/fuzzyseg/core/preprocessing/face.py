"""Parting the brain from the face, neck and crown, which a slice's outline also encloses."""

import numpy as np

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.imaging import closing, components, dilate, erode, fill_holes, gaussian

_NORMAL = (0.65, 1.35)  # grey and white matter, as multiples of the brain's median
_BRIDGE_RADIUS = 4.0  # mm; the nerves, vessels and marrow that join brain to face are thinner
_SULCUS_RADIUS = 8.0  # mm
_EMBEDDED = 0.5  # of its surface; a mass lies in the brain, whereas an orbit only touches it


def without_face(relative: Array, inside: Mask, spacing: Spacing) -> Mask:
    """The brain within `inside`, from intensities that are 0 in air and 1 in typical brain."""
    smooth = gaussian(relative, 0.7, spacing)
    normal = inside & (smooth > _NORMAL[0]) & (smooth < _NORMAL[1])
    # Thick slices blur thin bone away, so a ball must reach the neighbouring slices.
    steps = tuple(min(step, _BRIDGE_RADIUS) for step in spacing)
    labels, sizes = components(_eroded(normal, _BRIDGE_RADIUS, steps), diagonal=False)
    if not sizes.any():
        return inside
    core = dilate(labels == sizes.argmax(), _BRIDGE_RADIUS + 2, spacing) & normal

    near = dilate(core, _BRIDGE_RADIUS, steps)
    bright, dark = inside & (smooth >= _NORMAL[1]), inside & (smooth <= _NORMAL[0])
    brain = core | _embedded_masses(bright, near, steps) | _embedded_masses(dark, near, steps)
    closed = _filled(closing(brain, _SULCUS_RADIUS, spacing)) & inside
    # Closing also takes in fat and marrow that lie in hollows of the surface.
    return closed & (brain | ~bright | _eroded(closed, _BRIDGE_RADIUS, steps))


def _embedded_masses(unusual: Mask, near_brain: Mask, steps: Spacing) -> Mask:
    """The thick parts of `unusual` that have brain on most sides."""
    masses = dilate(_eroded(unusual, _BRIDGE_RADIUS, steps), _BRIDGE_RADIUS + 2, steps) & unusual
    labels, sizes = components(masses, diagonal=False)
    surface = masses & ~_eroded(masses, 1, (1, 1, 1))
    touching = np.bincount(labels[surface & near_brain], minlength=sizes.size)
    return (touching > _EMBEDDED * np.bincount(labels[surface], minlength=sizes.size))[labels]


def _eroded(mask: Mask, radius: float, spacing: Spacing) -> Mask:
    """Erode from the top and bottom of the volume too, where it cuts through crown and neck."""
    return erode(np.pad(mask, [(1, 1), (0, 0), (0, 0)]), radius, spacing)[1:-1]


def _filled(volume: Mask) -> Mask:
    return np.stack([fill_holes(image) for image in volume])
