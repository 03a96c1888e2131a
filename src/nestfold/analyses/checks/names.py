"""What a column's name suggests."""

import re

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_IDS = re.compile(r"(p|s|u|uu|pat|pt|subj|usubj|row|case|record|sample)?id|mrn|index|accession")
_ROWS = re.compile(r"row|record|sample|case|unnamed")
_GROUPS = re.compile(
    r"site|cent(er|re)|hospital|clinic|institution|lab|school|batch|plate|scanner|cohort|study"
    r"|cluster|family|household|litter|subject|patient|participant|person|donor|animal|mouse"
)
_NUMBERINGS = ("no", "nr", "num", "number", "code", "name")


def names_an_id(name: str) -> bool:
    words = _words(name)
    return names_a_group(name) or bool(
        words and (_ROWS.fullmatch(words[-1]) or words[0] == "unnamed")
    )


def names_a_group(name: str) -> bool:
    """True of `site` and `PatientID`, but not of `patient_age` or `lipid`."""
    last = "".join(_words(name)[-1:])
    return bool(_IDS.fullmatch(last) or _GROUPS.fullmatch(last.removesuffix("id")))


def _words(name: str) -> list[str]:
    words = [word.lower() for word in _WORDS.findall(name)]
    return words[:-1] if len(words) > 1 and words[-1] in _NUMBERINGS else words
