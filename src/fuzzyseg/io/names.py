"""What a file's name says of its content and its owner, where no known layout explains it."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.io import formats
from fuzzyseg.io.visits import SPAN

TRUTH = "truth"
OTHER = "other"  # a name that says the file is neither a scan nor a truth
TWO_CONTENTS = "its name gives two contents"


def _words(pattern: str) -> re.Pattern[str]:
    """Matches whole words only. Unlike with \\b, an underscore ends a word."""
    return re.compile(rf"(?<![^\W_])(?:{pattern})(?![^\W_])", re.IGNORECASE)


_GAP = r"[\W_]?"
_AGENT = (
    r"ce|gd|gad|gad[ao][a-z]*|contrast[eo]?|km|mdc|inj(ect[a-zé]*)?|(?<!\d\d)(?<!\d\d[\W_])cm|"
    r"dotarem|magnevist|omniscan|(pro|multi)hance|clariscan|optimark|elucirem|vueway"
)
_EVENT = rf"(?!{_GAP}(?:op|biops|bx|surg|resec|rt|radi[oa]t|treat|tx|chemo))"  # as in "post biopsy"
_MINUS = r"-(?![^\s_])"  # at a word's end, as in "T1 C-"
_CONTENTS = {
    "brain_mask": rf"(brain|head|bet|skull){_GAP}mask|mask{_GAP}brain",
    "map": rf"probseg|adc|dwi|dti|dsc|swi|bold|asl|pdw?|t2{_GAP}(star\w*|gre|ffe)|t[12]{_GAP}map",
    "flair": rf"(t2w?{_GAP})?flair({_GAP}t2w?)?|fla|t2f|dark{_GAP}fluid",
    "t1ce": rf"t1w?{_GAP}(?:{_AGENT}|post{_EVENT}|\+?c)(?!{_MINUS})|(ce{_GAP}|c)t1w?",
    "t1": "t1[nw]?|t1pre",
    "t2": "t2w?",
    # Ground truth, in order of how surely the word says so.
    "gt": rf"gt|gtv|(ground{_GAP})?truth",
    "seg": "seg|segm|segmentation|dseg|labels?",
    "mask": "mask",
}
_TRUTH_WORDS = ("gt", "seg", "mask")
_CONTENT = _words("|".join(f"(?P<{name}>{words})" for name, words in _CONTENTS.items()))
# These count only in a name with no other word for its content.
_HINTS = _words(r"(?P<truth>roi|ot.?multi.?class)|mp.?rage|bravo|(ir.?)?f?spgr")
_ANY_SEQUENCE = r"flair|t1(ce?|gd|[nw])?|t2[fw]?"
_TARGET = _words(  # FLAIR_reg_to_T1ce is no T1ce
    rf"((co)?reg(istered)?{_GAP}(to|2)|to|in|onto|space){_GAP}({_ANY_SEQUENCE})({_GAP}space)?|"
    rf"({_ANY_SEQUENCE}){_GAP}space"
)
# A scanner's name for a T1. Without the plane, t1 could be the first time point of a FLAIR.
_T1_FLAIR = re.compile(rf"(?<![^\W_])((?:ax|sag|cor)[a-z]*{_GAP}t1){_GAP}flair", re.IGNORECASE)
_STUDY_CONTRAST = _words(rf"(w{_GAP}(and|&)?{_GAP}wo|wo{_GAP}w|pre{_GAP}post)({_GAP}({_AGENT}))?")
_WITHOUT = rf"wo|w{_GAP}o|without|no|non|pre|before|sans|avant|ohne|vor|sin|sem|senza|zonder|voor"
_WITHOUT_CONTRAST = re.compile(
    _words(
        rf"({_WITHOUT}){_GAP}({_AGENT}|c|con|enhanced)|pre{_EVENT}|t1pre|nativ?e?|unenhanced|wo"
    ).pattern
    + rf"|(?<![^\W_])({_AGENT}|c){_MINUS}|(?<=[\s_])-({_AGENT}|c)(?![^\W_])",
    re.IGNORECASE,
)
_WITH_CONTRAST = re.compile(
    _words(
        rf"((post|with|w){_GAP})?({_AGENT})|post{_EVENT}|post{_GAP}c(on)?|enhanced|"
        rf"t1w?{_GAP}(?:{_AGENT}|post{_EVENT}|c)|ct1w?"
    ).pattern
    + r"|\+ ?c(?![^\W_])|(?<![^\W_])c\+",
    re.IGNORECASE,
)
_SCANNER = _words(
    r"ax(i|ial)?|tra(ns|nsverse)?|sag(ittal)?|cor(onal)?|obl(ique)?|iso|[tf]?se|frfse|ir|tirm?|fs|"
    r"f?spgr|mpr(age)?|bravo|cube|spc|blade|propeller|vibe|haste|[tf]fe|[23]d|"
    r"(se|tse|tir|fl|spc|tfl)[23]d[^\W_]*"
)
_PROCESSING = _words(  # says what was done to a scan, and not whose it is
    r"mri?|brain|head|raw|orig(inal)?|(co)?reg(istered)?|aligned|resampled|warped|corrected|final|"
    r"(skull)?stripped|ss|bet|bias|n4|norm(alized)?|to|sri(24)?|mni(152)?|\d+mm|nii|copy|image|img|"
    r"space"
)
_OF_TRUTH = _words(
    r"(brain)?tumou?r|lesion|glioma|whole|wt|manual|expert|consensus|(rater|reader)\d*|roi"
)
_NO_TUMOR = _words(
    r"brain|head|skull|tissues?|wm|gm|csf|aseg|aparc|synthseg|fast|parenchyma|ventricles?|atlas"
)
_PREDICTED = _words(
    r"pred(ict(ion|ed))?s?|auto(mat(ed|ic))?|(nn)?u.?net|deepmedic|hd.?glio|model|output|inference"
)
_VISIT_WORDS = (
    r"ses-[^\W_]+|(19|20)\d\d-?[01]\d-?[0-3]\d|baseline|pre-?op|post-?op|v\d+|"
    r"(visit|session|week|day|month|time|timepoint|tp|fu|follow.?up|slice)[\W_]?(\d+(-\d+)?d?)?"
)
_VISIT = _words(_VISIT_WORDS)
_VISIT_FOLDER = re.compile(  # too vague in a file's name, but plain as a patient's subfolder
    r"pre|post|before|after|initial|recurrence|(scan|exam|study|mri?|t)[\W_]?\d\d?|(199|20[0-3])\d|"
    rf"years?[\W_]?\d\d?|(?![234]d$){SPAN}",
    re.IGNORECASE,
)
_ACCELERATION = re.compile(r"(?<=_)p[2-4](?![^\W_])")  # as in Siemens' t1_mprage_sag_p2_iso
_LONGEST_SERIES_NUMBER = 4  # digits


@dataclass(frozen=True)
class Name:
    case: str  # the name less its content; empty if that is all, as in flair.nii.gz
    content: str | None = None  # a sequence, TRUTH or OTHER
    why: str = ""
    owner: tuple[str, ...] = ()  # the words that could identify a patient or a visit
    numbers: tuple[str, ...] = ()  # bare ones, which may count series or patients
    from_scanner: bool = False
    rank: int = 0  # of two truths, the lower is the surer
    doubt: str | None = None  # why `content` is only the best reading
    drawn_on: str | None = None  # the sequence that a truth's name also gives


@lru_cache(100_000)  # each reader of a layout asks again
def parse(name: str) -> Name:
    """The last word with a meaning decides, as in `T1_AX_POST_GAD_t1c` or `flair_seg`."""
    text = _blanked(_TARGET, _T1_FLAIR.sub(r"\1______", name))
    if not _CONTENT.search(text) and re.search("space", name, re.IGNORECASE):
        text = name  # in t1_space_sag, it is Siemens' name for the sequence
    found = list(_CONTENT.finditer(text))
    if not found:
        if _PREDICTED.search(text):
            return Name(name, OTHER, "It is named as a prediction.")
        if hinted := _HINTS.search(text):
            rest = f"{name[: hinted.start()]}{name[hinted.end() :]}"
            reading = parse(f"{rest}_mask" if hinted["truth"] else f"{rest}_t1_{hinted[0]}")
            why = reading.why if reading.content == OTHER else f"'{hinted[0]}' in its name"
            return replace(reading, case=rest.strip(" _-."), why=why)
        return _with_owner(Name(name), text, "")
    last, earlier = found[-1], [str(each.lastgroup) for each in found[:-1]]
    kind, before, after = str(last.lastgroup), text[: last.start()], text[last.end() :]
    case = (before.strip(" _-.") or after).strip(" _-.")
    if kind in _TRUTH_WORDS:
        return _truth(text, case, kind, earlier)
    if kind not in SEQUENCE_TITLES:
        what = "a brain mask" if kind == "brain_mask" else "another kind of image"
        return Name(case, OTHER, f"It is named as {what}.")
    if _PREDICTED.search(after):
        return Name(case, OTHER, "It is named as a prediction.")
    reading = _with_owner(Name(case, kind, f"'{last[0]}' in its name"), before, after)
    if kind in ("t1", "t1ce"):
        reading = _with_contrast(reading, text, after)
    family = ("t1", "t1ce") if kind in ("t1", "t1ce") else (kind,)
    if kind == "flair" and reading.from_scanner:  # a FLAIR is T2-weighted, and scanners say so
        family = (kind, "t2")
    if others := [each for each in earlier if each not in family]:
        best = "t1" if (kind, others) == ("flair", ["t1"]) else reading.content
        return replace(reading, content=best, doubt=TWO_CONTENTS)
    return reading


def parse_as_of(case: str, name: str) -> Name:
    """Read a name that begins with a known case's, whose words say nothing of the content.

    So head-01_seg is labels of head-01. The last word still counts: p1_brain_seg is no tumour.
    """
    if not (words := words_of(case)) or parse(name).case != case:
        return parse(name)
    return replace(parse(name.replace(case, words[-1], 1)), case=case)


def contrast_in(text: str) -> bool | None:
    """Whether a description says "with contrast" or "without". None if neither, or both."""
    text = _blanked(_STUDY_CONTRAST, text)
    without, rest = _WITHOUT_CONTRAST.search(text), _blanked(_WITHOUT_CONTRAST, text)
    return None if bool(without) == bool(_WITH_CONTRAST.search(rest)) else not without


def leaves_contrast_open(name: str) -> bool:
    """Whether the name of a T1 says neither that it is plain nor that it is not."""
    return contrast_in(name) is None and not _words("t1n").search(name)


def patient_and_visit(case: str) -> tuple[str, str]:
    """Splits off a visit, date or slice. The patient is empty if the name is only a visit."""
    visit = "_".join(each[0] for each in _VISIT.finditer(case))
    return re.sub(rf"[\W_]*{_VISIT.pattern}", "", case, flags=re.IGNORECASE).strip(" _-."), visit


def words_of(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))


def says_only_content(name: str, case: str) -> bool:
    """Whether a file's name has only its case's name, a format, and words such as "seg"."""
    rest = _blanked(_OF_TRUTH, _blanked(_CONTENT, formats.stem(Path(name))))
    return set(words_of(rest)) <= set(words_of(case))


def is_visit(word: str) -> bool:
    return bool(_VISIT.fullmatch(word))


def is_visit_folder(name: str) -> bool:
    return bool(_VISIT_FOLDER.fullmatch(name))


def _truth(text: str, case: str, kind: str, earlier: list[str]) -> Name:
    if _PREDICTED.search(text):
        return Name(case, OTHER, "It is named as a prediction.")
    if _NO_TUMOR.search(text) and not re.search("tumou?r|lesion|glioma", text, re.IGNORECASE):
        return Name(case, OTHER, "It is named as a mask of normal anatomy.")
    sequences = [each for each in earlier if each in SEQUENCE_TITLES]
    on = parse(case) if sequences else None
    reading = Name(on.case if on else case, TRUTH, "named as labels", rank=_TRUTH_WORDS.index(kind))
    reading = _with_owner(reading, _blanked(_OF_TRUTH, text), "")
    return replace(reading, drawn_on=on.content if on and on.content in SEQUENCE_TITLES else None)


def _with_contrast(reading: Name, text: str, after: str) -> Name:
    said, text = contrast_in(text), _blanked(_STUDY_CONTRAST, text)
    if said is None and _WITHOUT_CONTRAST.search(text):  # both are said, so the later one counts
        if reading.content == "t1ce" and not _WITHOUT_CONTRAST.search(after):
            return reading
        if (said := contrast_in(after)) is None:
            return replace(reading, doubt="its name says both with and without contrast")
    if reading.content == "t1ce" or not said:
        return reading
    case = reading.case
    if after.strip(" _-.") == case:
        case = _WITH_CONTRAST.sub("", after).strip(" _-.")
    only_post = not contrast_in(re.sub("post", "", text, flags=re.IGNORECASE))
    is_doubtful = only_post and not (reading.from_scanner or contrast_in(after))
    doubt = "'post' may mean after contrast or after treatment" if is_doubtful else None
    return replace(reading, case=case, content="t1ce", doubt=doubt)


def _with_owner(reading: Name, before: str, after: str) -> Name:
    """Whatever in a name is neither its content nor a scanner's or a pipeline's word."""
    whole = f"{before}_{after}"
    scanner = _SCANNER.search(whole)
    if scanner:
        whole = whole[: scanner.end()] + _blanked(_ACCELERATION, whole[scanner.end() :])
        for pattern in (_STUDY_CONTRAST, _WITHOUT_CONTRAST, _WITH_CONTRAST):
            whole = _blanked(pattern, whole)
    else:  # here "pre" and "post" before the sequence tell visits apart
        after = _blanked(_WITH_CONTRAST, _blanked(_WITHOUT_CONTRAST, after))
        whole = f"{_blanked(_words(_AGENT + '|post(?=.gad)'), before)}_{after}"
    for pattern in (_CONTENT, _SCANNER, _PROCESSING):
        whole = _blanked(pattern, whole)
    start_of_rest = min(len(before), scanner.start()) if scanner else len(before)
    owner, numbers = list(words_of(whole[:start_of_rest])), []
    while owner and all(map(_is_bare_number, owner)):
        numbers.append(owner.pop(0))
    is_named = bool(owner or numbers or scanner)
    for word in words_of(whole[start_of_rest:]):
        if _is_bare_number(word) and (is_named or not owner):
            numbers.append(word)
        elif not is_named or not word.isalpha() or is_visit(word):
            owner.append(word)
    return replace(reading, owner=tuple(owner), numbers=tuple(numbers), from_scanner=bool(scanner))


def _is_bare_number(word: str) -> bool:
    return word.isdecimal() and len(word) <= _LONGEST_SERIES_NUMBER


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """With underscores in place of each match, so that positions stay as they were."""
    return pattern.sub(lambda found: "_" * len(found[0]), text)
