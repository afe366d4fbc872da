"""Drawing the edge of a located mass by clustering."""

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.clustering import Clusterer
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.imaging import closing, components, dilate, erode, fill_holes, opening, quantiles
from fuzzyseg.core.tumor.picture.locate import Candidate
from fuzzyseg.core.tumor.picture.settings import PictureSettings
from fuzzyseg.core.tumor.picture.standardize import Slice

_CERTAIN_DEPTH = 3.0  # mm; deeper in the candidate, even necrosis belongs to the mass
_SULCUS_RADIUS = 2.0  # mm


def delineate(
    picture: Slice, candidate: Candidate, settings: PictureSettings, cluster: Clusterer
) -> Array:
    """Membership of the mass: above a half inside its outline and below a half outside."""
    seed, spacing = candidate.region, picture.spacing
    band = dilate(seed, settings.picture_band, spacing) & picture.brain
    # Clipping leaves two populations, rather than also fluid and the brightest part of the mass.
    ceiling = max(quantiles(candidate.evidence[seed], [0.6])[0], 1)
    values = np.clip(candidate.evidence[band], 0, ceiling)
    membership = np.zeros(band.shape, np.float32)
    try:
        membership[band] = cluster(values, 2).memberships(values)[1]
    except InputError:  # the band is of one intensity
        membership[seed] = 1

    likely = fill_holes((membership > 0.5) | erode(seed, _CERTAIN_DEPTH, spacing))
    solid = opening(likely, min(_SULCUS_RADIUS, settings.picture_thickness / 2), spacing)
    labels, sizes = components(solid, diagonal=False)
    attached = np.bincount(labels[seed & solid], minlength=sizes.size) > 0
    mass = fill_holes(closing(attached[labels], settings.picture_notch / 2, spacing))
    # Where shape overrules intensity, the pixel is shown as doubtful.
    return np.where(mass, np.maximum(membership, 0.6), np.minimum(membership, 0.4))
