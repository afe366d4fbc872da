"""Telling a T1 after contrast from one before by its voxels, where nothing else says."""

from dataclasses import replace

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.core.network.brain import StandardBrain
from fuzzyseg.core.network.model import shipped_model
from fuzzyseg.core.network.sequences import sequence_chances
from fuzzyseg.core.preprocessing.layout import Layout
from fuzzyseg.io.candidates import Candidate, Case
from fuzzyseg.io.images import open_image
from fuzzyseg.methods.method import UNTOUCHED
from fuzzyseg.pipeline.prepare import prepare
from fuzzyseg.pipeline.scan import Scan

_SURE = 0.8  # the network's chance
_MOST_JUDGED = 4


def with_contrast_judged(case: Case) -> Case:
    """A lone T1 beside a T1ce that is stated as one is taken to be plain, and is not read."""
    unsure = sorted((c for c in case.candidates if c.contrast_is_open), key=lambda c: c.rank)
    has_t1ce = any(c.content == "t1ce" and not c.contrast_is_open for c in case.candidates)
    if case.fault or not unsure or (has_t1ce and len(unsure) == 1):
        return case
    judged = dict(zip(unsure, in_parallel(_judged, unsure[:_MOST_JUDGED]), strict=False))
    candidates = (
        judged.get(each, replace(each, contrast_is_open=False)) for each in case.candidates
    )
    return replace(case, candidates=tuple(candidates))


def _judged(candidate: Candidate) -> Candidate:
    candidate = replace(candidate, contrast_is_open=False)
    chance = _chance_of_contrast(candidate)
    if chance is None or 1 - _SURE < chance < _SURE:
        return candidate
    content, shows = ("t1ce", "show") if chance > 0.5 else ("t1", "show no")
    why = f"{candidate.why}; its voxels {shows} contrast"
    # A T1ce that is stated as one stays ahead of one that is only judged so.
    rank = candidate.rank + 1000 * (content != candidate.content)
    return replace(candidate, content=content, why=why, doubt=None, rank=rank)


def _chance_of_contrast(candidate: Candidate) -> float | None:
    """None if the image cannot tell. Reading the case will then name any fault."""
    try:
        volume = open_image(candidate.source)
        if volume.count > 1 or len(volume.grid.shape) < 3 or min(volume.grid.shape) == 1:
            return None
        scan = Scan({"t1": volume.read()[0]}, volume.grid)
        layout = Layout(prepare(scan, ("t1",), UNTOUCHED.preprocessing), for_networks=True)
    except InputError:
        return None
    if layout.is_slab or not (brain := StandardBrain.of(layout)).images:
        return None
    chances = sequence_chances(shipped_model(), brain, "t1")
    either = chances["t1"] + chances["t1ce"]
    return chances["t1ce"] / either if either > 0.5 else None
