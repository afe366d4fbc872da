"""The accepted and corrected cases as a training set, laid out as nnU-Net takes it."""

import json
from collections import Counter

from fuzzyseg.cohort import shareable
from fuzzyseg.cohort.export.finals import Final
from fuzzyseg.cohort.export.target import Target
from fuzzyseg.cohort.review import read_mask
from fuzzyseg.cohort.stored_case import suffix_of
from fuzzyseg.core.conventions import Convention, convention_of
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.core.progress import quietly, report
from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.core.tissues import Tissue
from fuzzyseg.io import nifti
from fuzzyseg.io.cases import read_scan
from fuzzyseg.io.marks import Mark
from fuzzyseg.io.saving import encoded_labels
from fuzzyseg.pipeline.align import onto_scan
from fuzzyseg.pipeline.prepare import finite

_DESCRIPTION = "dataset.json"


def leave_out_unreviewed(finals: list[Final]) -> None:
    for each in finals:
        if each.mask and not each.state.review.is_final:
            each.leave_out("It has not been accepted or corrected.")
        elif each.mask and not each.scans:
            each.leave_out("Its scans were not found; run the batch on them first.")


def write_dataset(
    finals: list[Final], chosen: Convention | None, usual: Convention, target: Target
) -> Convention:
    """Every case needs every channel, so the commonest set of sequences decides. Gives the labels'
    convention."""
    tissues = dict(enumerate(dict.fromkeys((chosen or usual).tissues.values()), 1))
    if chosen and chosen.tissues != tissues:
        raise InputError(
            f"nnU-Net needs each tissue once, with labels that count from 1, and {chosen.name} has "
            "not; choose brats2023."
        )
    convention = convention_of(tissues)
    for each in finals:
        if each.mask and each.convention and set(convention.regions) - set(each.convention.regions):
            each.leave_out(f"Its mask does not tell all of {', '.join(convention.regions)}.")
    if not (kinds := Counter(_kind(each) for each in finals if each.mask)):
        raise InputError("No case is accepted or corrected, with its scans and all the regions.")
    suffix, *channels = max(kinds, key=lambda kind: (kinds[kind], len(kind)))
    for each in finals:
        if each.mask and not {suffix, *channels} <= set(_kind(each)):
            each.leave_out("It lacks a sequence that most of the others have.")
    kept = [each for each in finals if each.mask]

    def write(index: int) -> None:
        report("Exporting", index / len(kept))
        try:
            with quietly():
                contents = _encoded(kept[index], channels, convention, suffix)
        except InputError as error:
            kept[index].leave_out(shareable.cause(str(error), kept[index].scans))
            return
        for name, content in zip(_names(kept[index], channels, suffix), contents, strict=True):
            kept[index].written = target.write(name, content)

    target.begin([_DESCRIPTION, *(n for each in kept for n in _names(each, channels, suffix))])
    in_parallel(write, range(len(kept)))
    description = {
        "channel_names": {str(at): SEQUENCE_TITLES[name] for at, name in enumerate(channels)},
        "labels": {"background": 0} | {each.title: value for value, each in tissues.items()},
        "numTraining": sum(bool(each.written) for each in kept),
        "file_ending": suffix,
    }
    target.write(_DESCRIPTION, json.dumps(description, indent=2).encode())
    return convention


def _kind(final: Final) -> tuple[str, ...]:
    content = final.state.case.content()
    assert content and final.mask  # noqa: PT018
    return suffix_of(final.mask), *content.voxels


def _names(final: Final, channels: list[str], suffix: str) -> list[str]:
    """The images, and last the labels."""
    name = final.state.case.name
    images = [f"imagesTr/{name}_{at:04}{suffix}" for at in range(len(channels))]
    return [*images, f"labelsTr/{name}{suffix}"]


def _encoded(final: Final, channels: list[str], convention: Convention, suffix: str) -> list[bytes]:
    """The sequences are aligned, as they were when the mask was made."""
    assert final.scans and final.mask and final.convention  # noqa: PT018
    plan = final.record.plan
    scan = read_scan(
        final.scans, register=not plan.get("resample"), reference=plan.get("reference")
    )
    if not set(channels) <= set(scan.sequences):
        raise InputError("A sequence does not overlap the others.")
    labels = onto_scan(read_mask(final.state.case, final.mask), scan).labels
    images = [finite(scan.sequences[name]) for name in channels]
    if suffix == ".png":
        from fuzzyseg.io.pictures import encode_grey

        contents = list(map(encode_grey, images))
    else:
        contents = [nifti.encode(each, scan.grid, None, compress=True) for each in images]
    # Spelled as a mapping, since a picture's binary mask would be written as 0 and 255.
    mark = Mark(
        Convention.of(convention.tissues).code
        if convention.value(Tissue.TUMOR)
        else convention.code
    )
    labels = final.convention.translate(labels, convention)
    labels = labels.clip(max=1) if not convention.meanings else labels
    return [*contents, encoded_labels(labels, scan.grid, mark, convention, final.mask.suffix)]
