"""A small reader for each known layout. Each describes a file, or returns None to pass it on."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fuzzyseg.core.conventions import BRATS2015
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.sequences import SEQUENCE_TITLES, UNKNOWN_SEQUENCE
from fuzzyseg.io import challenges, formats, names
from fuzzyseg.io.candidates import Candidate
from fuzzyseg.io.discovery.item import Item, left_out, named, of_case
from fuzzyseg.io.json_files import read_json
from fuzzyseg.io.names import TRUTH
from fuzzyseg.pipeline.source import Source

_LABEL_FOLDERS = {"labelstr": "imagestr", "labelsts": "imagests", "labelsval": "imagesval"}
_LABEL_FOLDERS |= {"masks": "images", "labels": "images"}
_AUTOMATIC = "It is an algorithm's segmentation, not ground truth."


class Tree:
    """What a reader may ask of a file's surroundings, each answer at constant cost."""

    def __init__(self, files: Iterable[Path]) -> None:
        self.files: dict[Path, list[Path]] = defaultdict(list)
        for file in files:
            self.files[file.parent].append(file)
        self.stems = {each: set(map(formats.stem, files)) for each, files in self.files.items()}
        self._by_name = {(each.parent, each.name.casefold()): each for each in self.files}
        self.sequence_folders: dict[Path, set[str]] = defaultdict(set)
        for folder in self.files:
            if content := content_of_folder(folder):
                self.sequence_folders[folder.parent].add(content)

    def images_for(self, labels: Path) -> Path | None:
        """The folder imagesTr beside labelsTr, or images beside masks."""
        return self._by_name.get((labels.parent, _LABEL_FOLDERS.get(labels.name.casefold(), "")))

    def labels_for(self, images: Path) -> list[Path]:
        wanted = (name for name, of in _LABEL_FOLDERS.items() if of == images.name.casefold())
        return [found for name in wanted if (found := self._by_name.get((images.parent, name)))]


Reader = Callable[[Path, Tree], list[Item] | None]


def is_label_folder(folder: Path) -> bool:
    return folder.name.casefold() in _LABEL_FOLDERS


def content_of_folder(folder: Path) -> str | None:
    """What a folder holds, if it is called just FLAIR, T1ce, seg or the like."""
    name = names.parse(folder.name.removesuffix("s") if folder.name == "masks" else folder.name)
    return None if name.owner or name.doubt else name.content


def brats_2015(path: Path, _: Tree) -> list[Item] | None:
    """brats_2013_pat0001_1/VSD.Brain.XX.O.MR_Flair.54512/VSD.Brain.XX.O.MR_Flair.54512.mha"""
    found = re.fullmatch(r"VSD\.Brain.*\.(OT|MR_(Flair|T1c?|T2))(\.\d+)?(_.*)?", formats.stem(path))
    if not found:
        return None
    folder = path.parent.parent if path.parent.name.startswith("VSD.") else path.parent
    content = str(names.parse(found[2]).content) if found[2] else TRUTH
    candidate = Candidate(Source(path), content, "its official name", rank=bool(found[4]))
    patient, visit = re.split(r"(?<=pat\d{3})_|(?<=pat\d{4})_|$", folder.name, maxsplit=1)
    facts = {"patient": patient if visit else "", "visit": visit, "convention": BRATS2015}
    return [of_case(candidate, folder, folder.name, "BraTS 2013–2015", **facts)]


def collection(path: Path, _: Tree) -> list[Item] | None:
    """BraTS since 2017, UCSF-PDGM and UPENN-GBM, whose every file starts with its case's name."""
    stem, known = formats.stem(path), challenges.known_case(formats.stem(path))
    if known is None and stem.endswith("_Segm"):  # one case of BraTS 2020 has such a truth
        known, stem = challenges.known_case(path.parent.name), f"{path.parent.name}_seg"
    if known is None or formats.is_picture(path) or not (rest := stem[len(known.case) :]):
        return None
    name = names.parse(rest.removesuffix("_unstripped"))
    if name.content is None or name.owner or (name.numbers and name.content == TRUTH):
        return None
    candidate, place = named(path, name).candidate, path.parent
    if re.search("_(bias|unstripped)$", rest):  # a variant of a file that is there too
        candidate = replace(candidate, rank=1)
    if known.collection.title == "UPENN-GBM":  # its kinds of file lie in folders side by side
        kinds = (each for each in path.parents[:2] if re.match("images_|automated_", each.name))
        place = next(kinds, path).parent
    facts = {"patient": known.patient, "visit": known.visit}
    item = of_case(candidate, place, known.case, known.collection.title, **facts)
    return [replace(item, convention=challenges.in_year_of(path, known.collection).conventions[0])]


def lumiere(path: Path, _: Tree) -> list[Item] | None:
    """Patient-001/week-000-1/CT1.nii.gz. Its segmentations, in subfolders, are automatic."""
    weeks = [each for each in path.parents if re.fullmatch(r"week-\d+(-\d+)?", each.name)]
    if not (weeks and re.fullmatch(r"Patient-\d+", weeks[0].parent.name)):
        return None
    week, candidate = weeks[0], named(path, names.parse(formats.stem(path))).candidate
    if path.parent != week:
        return [left_out(path, "It is an algorithm's output, or its preprocessed copy of a scan.")]
    facts = {"patient": week.parent.name, "visit": week.name}
    return [of_case(candidate, week, f"{week.parent.name}_{week.name}", "LUMIERE", **facts)]


def captk(path: Path, tree: Tree) -> list[Item] | None:
    """The output of CaPTk's BraTS pipeline: FL_to_SRI_brain.nii.gz, and so on."""
    if not tree.stems[path.parent] & {"T1CE_to_SRI", "T1CE_to_SRI_brain", "FL_to_SRI_brain"}:
        return None
    stem = formats.stem(path)
    if stem == "brainTumorMask_SRI":
        return [left_out(path, _AUTOMATIC)]
    if not (found := re.fullmatch(r"(FL|T1|T1CE|T2)_(\w+)", stem)):
        return None
    rank = {"to_SRI_brain": 0, "to_SRI": 1}.get(found[2], 2)
    content = "flair" if found[1] == "FL" else found[1].lower()
    candidate = Candidate(Source(path), content, "its name in CaPTk", rank)
    return [Item(candidate, path.parent, layout="CaPTk")]


def bids(path: Path, _: Tree) -> list[Item] | None:
    """sub-01/ses-1/anat/sub-01_ses-1_run-2_FLAIR.nii.gz, with labels under derivatives."""
    *parts, suffix = formats.stem(path).split("_")
    entities = dict(part.split("-", 1) for part in parts if "-" in part)
    if not (parts and parts[0].startswith("sub-")) or formats.is_picture(path):
        return None
    if len(entities) < len(parts):  # it only starts like BIDS
        return None
    subject, folders = f"sub-{entities['sub']}", [each.name for each in path.parents]
    visit = f"ses-{entities['ses']}" if "ses" in entities else ""
    place = path.parents[folders.index(subject) + 1] if subject in folders else path.parent
    is_derived = "derivatives" in (place.name, place.parent.name)
    if is_derived:
        place = place.parent if place.name == "derivatives" else place.parent.parent
    if "sourcedata" in (place.name, place.parent.name):
        return [left_out(path, "It is in BIDS's sourcedata.")]
    place = place.parent if place.name == "rawdata" else place
    candidate = _bids_candidate(path, entities, suffix, is_derived)
    case = "_".join(filter(None, [subject, visit]))
    return [of_case(candidate, place, case, "BIDS", patient=subject, visit=visit)]


def _bids_candidate(path: Path, entities: dict[str, str], suffix: str, derived: bool) -> Candidate:
    described = "_".join(entities.get(key, "") for key in ("label", "desc", "seg"))
    name, source = names.parse(f"{described}_{suffix}"), Source(path)
    if name.content == TRUTH:
        pipeline = path.parts[path.parts.index("derivatives") + 1] if derived else ""
        if names.parse(f"{pipeline}_seg").content == names.OTHER and "brain" not in pipeline:
            return Candidate(source, None, _AUTOMATIC)
        if derived and not re.search("tumou?r|lesion|gtv|manual|truth", described + pipeline, re.I):
            return Candidate(source, None, "Nothing in its name says that it outlines a tumour.")
        space = names.parse(entities.get("space", "")).content
        on = space if space in SEQUENCE_TITLES else None
        return Candidate(source, TRUTH, "BIDS labels", rank=name.rank // 2, drawn_on=on)
    content = names.parse(suffix).content
    if content not in SEQUENCE_TITLES or entities.get("part", "mag") != "mag":
        return Candidate(source, None, name.why or f"Its suffix, {suffix}, is not one that we use.")
    has_agent = _bids_contrast(path, entities) if content == "t1" else False
    # Repeats of one acquisition are alike, and the last is the one that the operator was content
    # with. A derived copy counts only where the raw scan is absent.
    run = int(entities["run"]) if entities.get("run", "").isdecimal() else 0
    why = f"BIDS {suffix}" + ", the last run" * bool(run)
    content = "t1ce" if content == "t1" and has_agent else content
    return Candidate(
        source, content, why, rank=1000 * derived - run, contrast_is_open=has_agent is None
    )


def _bids_contrast(path: Path, entities: dict[str, str]) -> bool | None:
    """By the name, or else by the sidecar. None if neither tells."""
    if agent := entities.get("ce", "").casefold():
        return names.contrast_in(agent) is not False and not agent.startswith(("no", "pre", "un"))
    if (said := names.contrast_in(entities.get("acq", ""))) is not None:
        return said
    sidecar = path.with_name(f"{formats.stem(path)}.json")
    with suppress(InputError, AttributeError):  # a broken sidecar says nothing
        facts = read_json(sidecar) if sidecar.is_file() else {}
        agent = str(facts.get("ContrastBolusIngredient") or facts.get("ContrastBolusAgent") or "")
        if agent.upper() not in ("", "NONE", "UNKNOWN"):
            return names.contrast_in(agent) is not False
        return names.contrast_in(str(facts.get("SeriesDescription", "")))
    return None


def monai_label(path: Path, tree: Tree) -> list[Item] | None:
    """studies/labels/final/x.nii.gz, for studies/x.nii.gz. Other tags hold a model's drafts."""
    if path.parent.parent.name != "labels" or (studies := path.parents[2]) not in tree.files:
        return None
    if path.parent.name != "final":
        return [left_out(path, "It is not among MONAI Label's final labels.")]
    return [_truth_of_same_name(path, studies, "MONAI Label")]


def label_folder(path: Path, tree: Tree) -> list[Item] | None:
    """labelsTr/x beside imagesTr/x, or masks/x beside images/x."""
    if images := tree.images_for(path.parent):
        return [_truth_of_same_name(path, images, "")]
    if path.parent.name.casefold() in ("labelstr", "labelsts"):
        return [left_out(path, "It is in a folder of labels, with no folder of images beside it.")]
    return None


def _truth_of_same_name(path: Path, place: Path, layout: str) -> Item:
    name = names.parse(formats.stem(path))
    if name.content != TRUTH:
        drawn_on = name.content if name.content in SEQUENCE_TITLES else None
        case = name.case if drawn_on and not formats.is_picture(path) else formats.stem(path)
        name = replace(name, case=case, content=TRUTH, doubt=None, drawn_on=drawn_on)
    item = named(path, replace(name, why=f"in {path.parent.name}", rank=-1), place)
    return replace(item, layout=layout)


def sequence_folders(path: Path, tree: Tree) -> list[Item] | None:
    """FLAIR/p1.nii.gz beside T1/p1.nii.gz, or p1/FLAIR/image.nii.gz beside p1/T1/image.nii.gz."""
    content, place = content_of_folder(path.parent), path.parent.parent
    kinds = tree.sequence_folders.get(place, set())
    if not (content and len(kinds) > 1 and kinds & set(SEQUENCE_TITLES)):
        return None
    if formats.is_picture(path):
        return None if content != TRUTH else [left_out(path, "It is in a folder of labels.")]
    name = names.parse(formats.stem(path))
    if content == TRUTH:
        name = names.parse_as_of(name.case, formats.stem(path))
    if content == names.OTHER or name.content == names.OTHER:
        return [left_out(path, name.why or "Its folder is named for another kind of image.")]
    if name.content not in (None, content) and not (content == TRUTH or name.doubt):
        if name.content == TRUTH:
            return [named(path, replace(name, drawn_on=content), place)]
        return None  # t1/p1_flair.nii.gz: the folder is a time point
    # A file's whole name identifies the patient here, so that 7.nii and 8.nii stay apart.
    case = name.case if name.content else formats.stem(path)
    if not (name.owner or name.numbers) or name.from_scanner:
        case = place.name if len(tree.files[path.parent]) == 1 else case
    candidate = Candidate(Source(path), content, f"in {path.parent.name}")
    return [of_case(candidate, place, case, "a folder for each sequence")]


def picture(path: Path, tree: Tree) -> list[Item] | None:
    """Each picture is a case, and x_mask beside x is its truth."""
    if not formats.is_picture(path):
        return None
    stem, name = formats.stem(path), names.parse(formats.stem(path))
    case = re.sub(r"[\W_][^\W_]+$", "", stem)
    if name.case in tree.stems[path.parent]:
        name = names.parse_as_of(name.case, stem)
    if name.content == TRUTH and {name.case, case} & tree.stems[path.parent]:
        case = case if case in tree.stems[path.parent] else name.case
        return [of_case(Candidate(Source(path), TRUTH, name.why), path.parent, case, "")]
    lgg = re.fullmatch(r"(TCGA_[A-Z]{2}_\w{4})_(\d{8}_\d+)", stem)
    if lgg and path.suffix.lower() == ".tif":  # Buda's lower-grade gliomas, as Kaggle has them
        facts = {"patient": lgg[1], "visit": lgg[2]}
        channels = (
            Candidate(Source(path, str(index)), each, "its colour channel")
            for index, each in enumerate(("t1", "flair", "t1ce"))
        )
        return [of_case(each, path.parent, stem, "Kaggle's LGG set", **facts) for each in channels]
    return [Item(Candidate(Source(path), UNKNOWN_SEQUENCE, "a picture"), path.parent, stem)]


def by_name(path: Path, _: Tree) -> list[Item]:
    return [named(path, names.parse(formats.stem(path)))]
