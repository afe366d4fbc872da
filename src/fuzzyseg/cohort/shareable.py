"""Words that are fit to leave the user's machine. They are chosen from ours, and never copied."""

import re

from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.io import names
from fuzzyseg.io.candidates import Case

# What an error's own message says, and what is said in its place. The first that fits decides.
_CAUSES = {
    "changed meanwhile": "Its scans changed during the run.",
    "not show the same head": "Its visits do not show the same head.",
    "table's dates": "The table's dates cannot be read in just one way.",
    "too thin a slab|not a volume": "A visit is no volume that can be registered.",
    "still zipped": "It is still zipped.",
    "different patients": "By their headers, its files are of different patients.",
    "another patient's": "Its row in the table may name another patient's series.",
    "free memory|worker died": "There was not enough memory.",
    "One prediction": "No one prediction is named for it.",
    "not replaced|in the way|could not be written": "Its mask could not be written.",
    "candidates for|may be (FLAIR|T1|T2|the ground)": "It is unclear which of its images is which.",
    "None of its images": "None of its images is a FLAIR, T1, T1ce or T2.",
    "recipe needs": "It lacks a sequence that the recipe needs.",
    "convention": "The convention of {} must be stated.",
    "does not exist|holds no|No such file|is missing": "{} is missing.",
    "damaged|truncated": "{} is damaged or truncated.",
    "slices missing": "{} has lost slices.",
    "is empty|is constant": "{} is empty.",
    "different grids|does not overlap": "{} does not lie on the first scan's grid.",
    "not a scan": "{} holds labels, and not a scan.",
    "not labels|no tumour's|a tumour's|no region": "{} outlines no tumour that can be scored.",
    "time series": "{} holds several volumes.",
    "limit": "{} is too large.",
}
_UNKNOWN = "{} could not be used; running the command again shows why."
TRUTH_TITLE = "The ground truth"


def cause(message: str, case: Case | None = None, subject: str = "A file") -> str:
    """Why a case failed. The error's own `message` can name files, and so people."""
    titles = SEQUENCE_TITLES | {names.TRUTH: TRUTH_TITLE}
    for each in case.candidates if case else ():
        spellings = (each.source.name, *(path.name for path in each.source.files))
        if each.content and any(f"{name} " in message.replace(":", " ") for name in spellings):
            subject = titles[each.content]
            break
    own = next((text for words, text in _CAUSES.items() if re.search(words, message)), _UNKNOWN)
    is_inside = not own.startswith("{}") and subject not in SEQUENCE_TITLES.values()
    return own.format(subject.lower() if is_inside else subject)


def file_name(name: str, case_name: str) -> str:
    """The name, if it has only the case's name and words such as "seg". Or else a stand-in."""
    return name if names.says_only_content(name, case_name) else "its ground truth"
