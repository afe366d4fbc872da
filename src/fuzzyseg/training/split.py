"""Choosing the patients that a model is tested on."""

from collections.abc import Sequence

import numpy as np

from fuzzyseg.io.names import person_in


def set_aside(
    names: Sequence[str], checksums: Sequence[int], wanted: float | frozenset[str], seed: int
) -> list[int]:
    """The indices of a share of the patients, or of those with a case named in `wanted`.

    Visits of one person, and copies of one scan, stay together.
    """
    people = [person_in(name) for name in names]
    first_with: dict[int, int] = {}
    for index, checksum in enumerate(checksums):
        own, same = people[index], people[first_with.setdefault(checksum, index)]
        if own != same:
            people = [same if each == own else each for each in people]
    if isinstance(wanted, frozenset):
        chosen = {person for person, name in zip(people, names, strict=True) if name in wanted}
    else:
        distinct = sorted(set(people))
        count = min(max(round(wanted * len(distinct)), wanted > 0), len(distinct) - 1)
        chosen = set(np.random.default_rng(seed).permutation(distinct)[:count])
    return [index for index, person in enumerate(people) if person in chosen]
