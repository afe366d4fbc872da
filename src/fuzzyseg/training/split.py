"""Choosing the patients that a model is tested on."""

from collections.abc import Collection, Hashable, Iterable, Sequence

import numpy as np

from fuzzyseg.core.errors import InputError
from fuzzyseg.pipeline.patients import people


def set_aside(
    names: Sequence[str],
    identities: Sequence[Iterable[Hashable]],
    wanted: float | frozenset[str],
    seed: int,
    seen: Collection[int] = (),
) -> list[int]:
    """The indices of a share of the patients, or of those with a case named in `wanted`.

    Visits of one person, and copies of one scan, stay together. The cases `seen`, which the
    starting model was trained on, would test nothing, and so would their patients' others.
    """
    persons = people(identities)
    known = {persons[index] for index in seen}
    if isinstance(wanted, frozenset):
        chosen = {person for person, name in zip(persons, names, strict=True) if name in wanted}
        if spoiled := chosen & known:
            raise InputError(
                f"{names[min(spoiled)]} cannot be set aside, since the starting model was trained "
                "on that patient."
            )
    else:
        distinct = sorted(set(persons))
        count = min(max(round(wanted * len(distinct)), wanted > 0), len(distinct) - 1)
        shuffled = np.random.default_rng(seed).permutation(distinct)
        chosen = set([each for each in shuffled if each not in known][:count])
    return [index for index, person in enumerate(persons) if person in chosen]
