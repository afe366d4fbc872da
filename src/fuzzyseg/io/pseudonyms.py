"""Telling whether a name gives a person away, and the names that stand in for such a one."""

import hmac
import re
import secrets
import unicodedata
from contextlib import suppress
from functools import cache
from itertools import permutations
from pathlib import Path

import platformdirs
from filelock import FileLock

from fuzzyseg.core.errors import InputError
from fuzzyseg.io.atomic import write_atomically
from fuzzyseg.pipeline.source import Study

_PSEUDONYM = re.compile(r"anon-[0-9a-f]{10}(_[0-9a-f]{6})?")
# What anonymisers write in place of a name or a number, and titles.
_NO_ONE = re.compile(
    r"anon\w*|unknown|none|no|name|na|removed|redacted|de|identified|deidentified|patient|subject|"
    r"mrs?|ms|dr|x+|0+"
)
_FILE_NAME = re.compile(r"\w[\w.-]{0,63}")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "o", "ł": "l", "đ": "d"})
_TELLING = 4  # characters; a shorter word turns up inside others by chance


def patient_name(study: Study) -> str:
    """A research ID, or else a pseudonym. Empty if the headers tell no one from another."""
    if research_id := _research_id(study):
        return research_id
    number, names = (_telling_words(text) for text in (study.patient_id, study.patient_name))
    if not (number or names):
        return ""
    # Given names are spelled differently from one visit to the next.
    return f"anon-{_digest([*number, *names[:1], study.birth_date])[:10]}"


def visit_name(study: Study) -> str:
    """The patient's name, and a few letters for the study."""
    patient = patient_name(study) or f"anon-{_digest([study.uid])[:10]}"
    return f"{patient}_{_digest([study.uid, study.patient_name])[:6]}"


def is_pseudonym(name: str) -> bool:
    return bool(_PSEUDONYM.fullmatch(name))


def gives_away(text: str, study: Study) -> bool:
    """Whether the text holds the person's name, hospital number or date of birth."""
    if _PSEUDONYM.fullmatch(text):
        return False
    names = _names(study)
    marks = {*names, *map("".join, permutations(names, 2)), *_spellings(study.birth_date)}
    if names:
        marks |= set(_telling_words(study.patient_name.casefold().translate(_UMLAUTS)))
    if _is_identified(study):
        number = "".join(_words(study.patient_id))
        forms = (number, *re.findall(r"[1-9]\d{4,}", number))
        marks |= {each for each in forms if len(each) >= _TELLING}
    words = _words(re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=\D)(?=\d)", " ", text))
    joined, words = "".join(words), re.findall(r"[^\d ]+", " ".join(words))
    return any(
        mark in (joined if len(mark) >= _TELLING or not mark.isascii() else words)
        for mark in marks
        if len(mark) > 1 or not mark.isascii()
    )


def _research_id(study: Study) -> str:
    is_id_alone = _words(study.patient_name) == _words(study.patient_id) and not _names(study)
    is_usable = _telling_words(study.patient_id) and _FILE_NAME.fullmatch(study.patient_id)
    return study.patient_id if is_usable and (study.is_marked_anonymous or is_id_alone) else ""


def _is_identified(study: Study) -> bool:
    """With the name gone, a date of birth still shows that no anonymiser has been at work."""
    is_nameless = not _words(study.patient_name)
    return not _research_id(study) and bool(_names(study) or (is_nameless and study.birth_date))


def _names(study: Study) -> list[str]:
    """The words of a real name. An anonymiser's name is the ID, or has digits."""
    words = _telling_words(study.patient_name)
    if study.is_marked_anonymous and words == _telling_words(study.patient_id):
        return []
    family_name = study.patient_name.partition("^")[0]
    has_given_name = any(map(str.isalpha, _words(study.patient_name.partition("^")[2])))
    if re.search(r"\d", family_name) and not has_given_name:
        return []
    return [word for word in words if not word.isdecimal()][:6]


def _spellings(date: str) -> list[str]:
    if not re.fullmatch(r"\d{8}", date):
        return []
    year, month, day = date[:4], date[4:6], date[6:]
    return [date[2:], *(a + b + y for a, b in permutations((day, month)) for y in (year, year[2:]))]


def _telling_words(text: str) -> list[str]:
    words = _words(text)
    return [word for word in words if not _NO_ONE.fullmatch(word)]


def _words(text: str) -> list[str]:
    """In lower case, and without accents."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return re.findall(r"[^\W_]+", "".join(c for c in letters if not unicodedata.combining(c)))


def _digest(facts: list[str]) -> str:
    """Keyed, since anyone could try every hospital number against a plain hash."""
    secret = _secret(platformdirs.user_state_path("fuzzyseg") / "pseudonym-secret")
    return hmac.digest(secret, repr(facts).encode(), "sha256").hex()


@cache
def _secret(path: Path) -> bytes:
    """The user's own. Where it cannot be kept, pseudonyms hold only within a batch's folder."""
    secret = secrets.token_hex().encode()
    with suppress(OSError, InputError):
        if not path.exists():
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):
                if not path.exists():
                    write_atomically(path, secret)
                    path.chmod(0o600)
        return path.read_bytes().strip()
    return secret
