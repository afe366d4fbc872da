"""What a file's name says: its format, its case, and which sequence or mask it holds."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from fuzzyseg.core.conventions import BRATS2018, BRATS2023, BRATS2024, MSD, Convention

VOLUME_SUFFIXES = (".nii.gz", ".nii", ".hdr.gz", ".img.gz", ".hdr", ".img")
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp")
TRUTH_ROLES = ("seg", "label", "mask")
"""In order of how surely each is a tumour's ground truth."""
OTHER = "other"

_GAP = r"[\W_]?"
_AGENT = rf"ce|gd|gado?|(?<!pre.)(?<!no.)(?<!non.)contrast|post(?!{_GAP}op)"
_ROLE_WORDS = {
    OTHER: rf"(brain|head|bet|skull){_GAP}mask|mask{_GAP}brain|probseg|"
    r"adc|dwi|swi|bold|t2star\w*|pd",
    "flair": rf"(t2w?{_GAP})?flair({_GAP}t2w?)?|fla|t2f|dark{_GAP}fluid",
    "t1ce": rf"t1w?{_GAP}(?:{_AGENT})|t1w?{_GAP}\+?c|(ce{_GAP}|c)t1w?",
    "t1": "t1[nw]?",
    "t2": "t2w?",
    "seg": "seg|segm|segmentation|dseg",
    "label": "labels?|truth|gt",
    "mask": "mask",
}
_ROLE = re.compile(
    r"(?<![^\W_])(?:"
    + "|".join(f"(?P<{role}>{words})" for role, words in _ROLE_WORDS.items())
    + r")(?![^\W_])",
    re.IGNORECASE,
)
_CHANNEL = re.compile(r"(.*)_(000\d)")
_BIDS_SUBJECT = re.compile(r"sub-[^\W_]+(_ses-[^\W_]+)?", re.IGNORECASE)
_BIDS_CONTRAST = re.compile(r"_ce-(?!no)|_acq-(gad|gd|post(?!op)|contrast)", re.IGNORECASE)
_LATER_CONTRAST = re.compile(rf"([\W_](?:{_AGENT})|\+c)(?![^\W_])", re.IGNORECASE)
# A scanner's name for a T1. Without the plane, t1 could be the first time point of a FLAIR.
_T1_FLAIR = re.compile(rf"(?<![^\W_])((?:ax|sag|cor)[a-z]*{_GAP}t1){_GAP}flair", re.IGNORECASE)
# What scanners and preprocessing put before a sequence's name, and no patient is called.
_SERIES_WORD = re.compile(
    r"ax(i|ial)?|tra(ns|nsverse)?|sag(ittal)?|cor(onal)?|obl(ique)?|iso|mri?|brain|head|"
    r"[tf]?se|frfse|ir|fs|f?spgr|mprage|bravo|cube|space|blade|propeller|pre|post|gado?|contrast|"
    r"raw|orig(inal)?|native|(co)?reg(istered)?|aligned|resampled|warped|corrected|stripped"
)
_EDITIONS = (
    (r"brats-gli-\d{5}-1\d\d", BRATS2024),
    (r"brats-[a-z]{3}-\d{5}-\d{3}", BRATS2023),
    (r"brats_?(1[789]|20|21|201[789]|202[01])_[a-z\d]+(_\d+)*", BRATS2018),
    (r"brats_\d{3}(?!\d)", MSD),
)
# What tells one visit or slice from another of the same person, in a case's name.
_VISIT = re.compile(
    r"(?<=brats-[a-z]{3}-\d{5})-\d{3}|(?<=upenn-gbm-\d{5})_\d+|(?<=tcga_[a-z]{2}_\w{4})_\d{8}_\d+|"
    r"[\W_]+ses-[^\W_]+|[\W_]+((19|20)\d\d-?[01]\d-?[0-3]\d|baseline|pre-?op|post-?op)|"
    r"[\W_]+(visit|session|week|day|month|time|timepoint|tp|fu|follow-?up|slice)[\W_]?\d*(?![a-z])"
)
_BRATS2024_SHAPE = (182, 218, 182)


@dataclass(frozen=True)
class Name:
    case: str  # empty if the name is only a role, as in flair.nii.gz
    role: str | None = None  # a sequence, one of TRUTH_ROLES, or OTHER
    channel: int | None = None  # nnU-Net's _0000, whose meaning is in dataset.json


def is_volume(path: Path) -> bool:
    return path.name.lower().endswith(VOLUME_SUFFIXES)


def is_picture(path: Path) -> bool:
    return path.name.lower().endswith(PICTURE_SUFFIXES)


def is_stray(path: Path) -> bool:
    """What macOS and archivers leave beside real files."""
    return path.name.startswith(".") or path.name == "__MACOSX"


def stem(path: Path) -> str:
    lowered = path.name.lower()
    suffix = next((s for s in VOLUME_SUFFIXES + PICTURE_SUFFIXES if lowered.endswith(s)), "")
    return path.name[: len(path.name) - len(suffix)]


def parse(text: str) -> Name:
    """The last word with a meaning decides, as in `T1_AX_POST_GAD_t1c` or `flair_seg`."""
    if channel := _CHANNEL.fullmatch(text):
        return Name(channel[1], channel=int(channel[2]))
    text = _T1_FLAIR.sub(r"\1", text)
    words = list(_ROLE.finditer(text))
    if not words:
        return Name(text)
    role = words[-1].lastgroup
    if role in TRUTH_ROLES and re.search(r"(desc|label)-brain", text, re.IGNORECASE):
        role = OTHER
    if subject := _BIDS_SUBJECT.match(text):
        return Name(subject[0], "t1ce" if role == "t1" and _BIDS_CONTRAST.search(text) else role)
    before, after = text[: words[-1].start()], text[words[-1].end() :]
    if role == "t1" and _LATER_CONTRAST.search(after):
        role, after = "t1ce", _LATER_CONTRAST.sub("", after)
    return Name((before.strip(" _-.") or after).strip(" _-."), role)


def name_of(path: Path) -> Name:
    """nnU-Net's channels start at _0000, so without that one, _0001 only numbers a patient."""
    name = parse(text := stem(path))
    if name.channel and not path.with_name(f"{name.case}_0000{path.name[len(text) :]}").exists():
        return Name(text)
    return name


def patient_in(text: str) -> str | None:
    """A BraTS or BIDS identifier, where the name has one."""
    patterns = (_BIDS_SUBJECT.pattern, *(pattern for pattern, _ in _EDITIONS))
    found = (re.search(pattern, text, re.IGNORECASE) for pattern in patterns)
    return next((match[0].lower() for match in found if match), None)


def person_in(case_id: str) -> str:
    """A case's name without its visit, date or slice."""
    return _VISIT.sub("", case_id.casefold())


def names_several_people(paths: Iterable[Path]) -> bool:
    """True of alice_flair and bob_t1; not of ax_flair and sag_t1, or of 5_flair and 7_t1."""
    people = set()
    for path in paths:
        case = name_of(path).case
        words = re.findall(r"[^\W_]+", case.casefold())
        if path.name.startswith(case) and all(word.isalpha() for word in words):
            people.add(frozenset(word for word in words if not _SERIES_WORD.fullmatch(word)))
    return any(one - other and other - one for one, other in combinations(people, 2))


def edition_of(path: Path, shape: tuple[int, ...]) -> Convention | None:
    """The convention of the challenge whose naming the file, or else its folder, follows."""
    for text in (path.name, path.parent.name):
        for pattern, convention in _EDITIONS:
            if re.search(pattern, text, re.IGNORECASE):
                is_2024 = convention is BRATS2023 and shape == _BRATS2024_SHAPE
                return BRATS2024 if is_2024 and "gli" in text.lower() else convention
    return None
