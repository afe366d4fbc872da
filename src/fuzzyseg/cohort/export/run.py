"""Writing an export, in one convention."""

from pathlib import Path

from fuzzyseg.cohort.export import nnunet
from fuzzyseg.cohort.export.finals import Final, final_of
from fuzzyseg.cohort.export.target import TABLE, Target
from fuzzyseg.cohort.folder import CORRECTIONS, BatchFolder
from fuzzyseg.cohort.register import up_to_date
from fuzzyseg.cohort.review import read_mask
from fuzzyseg.cohort.stored_case import suffix_of
from fuzzyseg.cohort.tables import CaseState, Row, visit_numbers
from fuzzyseg.core.conventions import BINARY, BRATS2023, BRATS2024, Convention, convention_of
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.core.progress import quietly, report
from fuzzyseg.core.tissues import REGIONS, Tissue
from fuzzyseg.io.addresses import Finder
from fuzzyseg.io.images import mark_of
from fuzzyseg.io.marks import Mark
from fuzzyseg.io.saving import encoded_labels
from fuzzyseg.io.tables import csv_text

_LAYOUTS = ("flat", "nnunet")


def export(
    folder: BatchFolder,
    output: Path,
    method: str | None = None,
    convention: Convention | None = None,
    layout: str = "flat",
    with_gone: bool = False,
) -> list[Row]:
    if not folder.records.is_dir():
        raise InputError(f"{folder.root} is not a batch's output folder.")
    if layout not in _LAYOUTS:
        raise InputError(f"A layout is {' or '.join(_LAYOUTS)}, not '{layout}'.")
    target, methods = Target(output), folder.methods()
    made = folder.recipes()
    if method not in (None, *made):
        raise InputError(f"The batch has no method '{method}'; choose from {', '.join(made)}.")
    cases, finders = [c for c in up_to_date(folder) if not c.is_history], dict[Path, Finder]()

    def choose(index: int) -> Final:
        report("Checking the scans", index / len(cases))
        state = CaseState.of(cases[index], methods)
        with quietly():
            return final_of(state, method or next(iter(made), CORRECTIONS), with_gone, finders)

    finals = in_parallel(choose, range(len(cases)))
    if layout == "nnunet":
        nnunet.leave_out_unreviewed(finals)
    usual = _common_convention(
        [each.convention for each in finals if each.mask and each.convention]
    )
    if layout == "nnunet":
        convention = nnunet.write_dataset(finals, convention, usual, target)
    else:
        _write_masks(
            [each for each in finals if each.mask], convention := convention or usual, target
        )
    numbers = visit_numbers(cases)
    rows = [each.row(convention, numbers[each.state.case.key]) for each in finals]
    sizes = dict.fromkeys(name for each in finals if each.written for name in each.sizes)
    columns = ("case", "status", "note", "mask", "convention", *sizes, "failure")
    target.write(TABLE, csv_text(rows, columns).encode(errors="replace"))
    target.finish()
    return rows


def _common_convention(used: list[Convention]) -> Convention:
    """The one that all masks follow, or else one that holds the tissues of them all."""
    widest = max(used, key=lambda each: len(each.tissues), default=BINARY)
    if all(each.tissues.items() <= widest.tissues.items() for each in used):
        return widest
    return BRATS2024 if any(each.value(Tissue.CAVITY) for each in used) else BRATS2023


def _write_masks(finals: list[Final], convention: Convention, target: Target) -> None:
    def name_of(final: Final) -> str:
        return final.state.case.name + suffix_of(final.mask or Path())

    def write(index: int) -> None:
        report("Exporting", index / len(finals))
        if content := _translated(finals[index], convention):
            finals[index].written = target.write(name_of(finals[index]), content)

    target.begin(map(name_of, finals))
    in_parallel(write, range(len(finals)))


def _translated(final: Final, convention: Convention) -> bytes | None:
    """The file still records which regions were outlined, so that none is later taken for empty."""
    path, own = final.mask, final.convention
    assert path and own  # noqa: PT018
    is_plain = bool(convention.value(Tissue.TUMOR))
    if not is_plain and own.regions[0] not in convention.regions:
        final.leave_out(f"It has only its {REGIONS[own.regions[0]].title.lower()} outlined.")
        return None
    if lacking := [name for name in convention.regions if name not in own.regions]:
        final.flags.append(f"Its mask does not tell {' or '.join(lacking)}.")
    if own.tissues.items() <= convention.tissues.items() and (
        mark_of(path) or path.suffix == ".png"
    ):
        return path.read_bytes()
    labels = read_mask(final.state.case, path)
    voxels, recorded = own.translate(labels.labels, convention), convention.of_regions(own.regions)
    if is_plain:
        voxels = own.mask(labels.labels) * voxels.dtype.type(convention.value(Tissue.TUMOR))
        recorded = convention
    elif own.regions == ("WT",):
        outermost = next(filter(None, map(convention.value, REGIONS["WT"].tissues)))
        rest = {v: each for v, each in convention.meanings if each is Tissue.CAVITY}
        recorded = convention_of({outermost: Tissue.TUMOR} | rest)
    return encoded_labels(voxels, labels.grid, Mark(recorded.code), recorded, path.suffix)
