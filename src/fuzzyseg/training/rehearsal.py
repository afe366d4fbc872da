"""A guard against forgetting: where the user's cases are silent, the starting network teaches."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from fuzzyseg.core.network.signature import NETWORKS
from fuzzyseg.core.sequences import SEQUENCES
from fuzzyseg.core.tissues import REGIONS
from fuzzyseg.training.augment.fields import Random, blur, ramp, waves
from fuzzyseg.training.example import PHANTOMS, Example
from fuzzyseg.training.samples import Sample

_IMITATED = 0.4  # of the samples


def needs_rehearsal(examples: Sequence[Example]) -> bool:
    """Whether the cases lack what the shipped networks learned most from."""
    return not any(
        each.sequences == SEQUENCES and set(REGIONS) <= set(each.head.places) for each in examples
    )


class Teacher:
    def __init__(self, name: str, network: nn.Module, examples: Sequence[Example]) -> None:
        self._signature, self._network = NETWORKS[name], copy.deepcopy(network)
        # Beside cases with all sequences, an imitation would only contradict their labels.
        self._imitates = self._signature.images == SEQUENCES and not any(
            each.sequences == SEQUENCES for each in examples if each.group != PHANTOMS
        )

    @torch.no_grad()
    def completed(self, sample: Sample, rng: Random) -> Sample:
        """Label the maps that a sample lacks, or at times an imitation with all sequences."""
        if self._imitates:
            if rng.random() > _IMITATED:
                return sample
            images, context = sample.inputs
            context = torch.cat([context[:1] * (rng.random() < 0.3), 0 * context[1:]])
            tumor = next(iter(sample.truth.values()))
            sample = Sample(
                (_with_all_sequences(images, tumor, self._signature.step, rng), context), {}
            )
        elif set(self._signature.gives) <= set(sample.truth):
            return sample
        chances = self._network(*(each[None] for each in sample.inputs))[0].sigmoid()
        return replace(
            sample, truth=dict(zip(self._signature.gives, chances, strict=True)) | sample.truth
        )


def _with_all_sequences(images: Tensor, tumor: Tensor, step: float, rng: Random) -> Tensor:
    """Rough imitations of those that are missing, with an enhancing rim inside the tumour."""
    own = images[int(images.abs().sum((1, 2, 3)).argmax())]
    wet = own.abs() * rng.uniform(0.5, 0.9) - 0.4
    depth = blur(tumor, 6 / step) + 0.1 * waves(tumor, 15 / step) - rng.uniform(0.4, 0.9)
    core, necrosis = (ramp(20 * (depth - level)) * tumor for level in (0, rng.uniform(0.1, 0.3)))
    dark = -wet * (1 - tumor * rng.uniform(0, 0.7)) - necrosis * rng.uniform(0, 1)
    imitations = {
        "flair": (-wet).lerp(torch.full_like(own, rng.uniform(1.3, 2.6)), tumor),
        "t2": wet + necrosis * rng.uniform(0, 1),
        "t1ce": dark + (core - necrosis) * rng.uniform(1, 3.5),
        "t1": dark,
    }
    return torch.stack(
        [
            image if image.any() else (imitations[name] + 0.2 * waves(own, 4 / step)) * (own != 0)
            for name, image in zip(SEQUENCES, images, strict=True)
        ]
    )
