"""Making more tumours out of the few that there are, and lesions that are not tumours."""

import torch
from torch import Tensor

from fuzzyseg.core.network.signature import SLOTS
from fuzzyseg.training.patches import Patches
from fuzzyseg.training.randomness import blur, chance, uniform, waves

_T1CE, _T1 = SLOTS.index("t1ce"), SLOTS.index("t1")
_SPOT_CONTRAST = {"flair": 1.0, "t2": 1.2, "t1ce": -0.3, "t1": -0.3, "image": 1.0}


def graft(hosts: Patches, donors: Patches) -> None:
    """Copy each donor's tumour into a host's brain. The first hosts get one each."""
    first = slice(len(donors.images))
    tumor = donors.regions.amax(1, keepdim=True)
    share = (2.5 * blur(tumor, 0.8)).clamp(max=1) * donors.brain * hosts.brain[first]
    hosts.images[first] = hosts.images[first].lerp(donors.images, share)
    hosts.regions[first] = hosts.regions[first].lerp(donors.regions, share)
    hosts.known[first] *= donors.known


def vary_contrast(patches: Patches, often: float = 1.0) -> None:
    """Make tumours fainter or plainer, each sequence by its own amount and unevenly."""
    images, tumor = patches.images, patches.regions.amax(1, keepdim=True)
    size = tumor.sum((2, 3, 4), keepdim=True) + 1
    excess = ((images - 1) * tumor).sum((2, 3, 4), keepdim=True) / size
    change = uniform(images, -0.45, 0.3) + uniform(images, -0.15, 0.15, images.shape[1])
    change = (change + 0.12 * waves(images, 10)) * chance(images, often * 0.6)
    patches.images = (images + change * excess * tumor).clamp(min=0)


def vary_enhancement(patches: Patches, has_both: Tensor) -> None:
    """Weaken or remove a tumour's uptake of contrast agent, where T1 shows what lies under it."""
    images, regions = patches.images, patches.regions
    has_both = has_both * patches.known[:, 2:]
    removed = has_both * chance(images, 0.07)
    weakened = has_both * chance(images, 0.3) * uniform(images, -0.3, 0.55)
    near = (4 * blur(regions[:, 1:2], 1.0)).clamp(max=1)
    t1ce, t1 = images[:, _T1CE, None], images[:, _T1, None]
    images[:, _T1CE, None] = t1ce.lerp(t1, near * torch.where(removed > 0, 1, weakened))
    regions[:, 2:] *= 1 - removed


def add_spots(patches: Patches) -> None:
    """Scatter the small white-matter lesions of age and of multiple sclerosis."""
    images = patches.images
    deep = (1.3 - (patches.position / 48).square().sum(1, keepdim=True)).clamp(0, 1)
    spots = (blur(waves(images, 2.5), 0.6) + deep - uniform(images, 2.0, 3.0)).clamp(0, 0.4) / 0.4
    contrast = images.new_tensor([_SPOT_CONTRAST[name] for name in SLOTS])[:, None, None, None]
    strength = chance(images, 0.2) * uniform(images, 0.2, 0.6) * (1 - patches.regions[:, :1])
    patches.images = images * (1 + spots * strength * contrast * patches.brain)
