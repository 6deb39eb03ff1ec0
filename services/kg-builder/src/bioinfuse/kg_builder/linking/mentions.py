"""The readings of a mention: without its negation, its parentheses or its abbreviations."""

import re
from collections.abc import Iterable, Mapping

# Common clinical and laboratory abbreviations. Ambiguous ones are omitted.
ABBREVIATIONS = {
    "af": "atrial fibrillation",
    "afib": "atrial fibrillation",
    "aki": "acute kidney injury",
    "alb": "albumin",
    "alp": "alkaline phosphatase",
    "bmi": "body mass index",
    "bp": "blood pressure",
    "bun": "blood urea nitrogen",
    "cad": "coronary artery disease",
    "chf": "congestive heart failure",
    "chol": "cholesterol",
    "ckd": "chronic kidney disease",
    "copd": "chronic obstructive pulmonary disease",
    "creat": "creatinine",
    "dbp": "diastolic blood pressure",
    "dm": "diabetes mellitus",
    "dvt": "deep venous thrombosis",
    "ecg": "electrocardiogram",
    "fbs": "fasting blood sugar",
    "ftt": "failure to thrive",
    "gerd": "gastroesophageal reflux",
    "hb": "hemoglobin",
    "hct": "hematocrit",
    "hgb": "hemoglobin",
    "hr": "heart rate",
    "htn": "hypertension",
    "iugr": "intrauterine growth retardation",
    "lvh": "left ventricular hypertrophy",
    "max": "maximum",
    "mi": "myocardial infarction",
    "osa": "obstructive sleep apnea",
    "pcv": "packed cell volume",
    "plt": "platelet count",
    "rbc": "red blood cell",
    "sbp": "systolic blood pressure",
    "sg": "specific gravity",
    "snhl": "sensorineural hearing loss",
    "sob": "shortness of breath",
    "t1dm": "type 1 diabetes mellitus",
    "t2dm": "type 2 diabetes mellitus",
    "tia": "transient ischemic attack",
    "uti": "urinary tract infection",
    "wbc": "white blood cell",
}
_PARENTHESES = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_NEGATION = re.compile(
    r"^\W*(no( (evidence|history|signs?|symptoms?) of| known)?|not|non(?= )|never( had)?|without|w/o"
    r"|denie[sd]( any)?|neg(ative)? for"
    r"|free of|absence of|absent|lack of|ruled? out|excluded|(does|did) not have|(has|had) no)\b[\s:]+"
    r"|[\s,:;=(\[–-]+((is|are|was|were) )?(absent|excluded|negative|neg|denied|ruled out|no|none|false|free"
    r"|not (present|observed|seen|found|detected|reported))[\s.)\]]*$",
    re.I,
)
_AFFIRMATION = re.compile(
    r"^(history of|h/o|presence of|has|evidence of) |[\s,:;=(–-]+(present|yes|observed)[\s.)]*$", re.I
)
_DEFINITION = re.compile(r"((?:[\w'-]+ ){1,8})\(([A-Z][A-Za-z\d]{1,7})\)")


def split_negation(text: str) -> tuple[str, bool]:
    """Return `text` without its cue of absence or presence, and whether it is negated."""
    stripped, cue_count = _NEGATION.subn("", text)
    return _AFFIRMATION.sub("", stripped), cue_count > 0


def remove_parentheses(text: str) -> str:
    return " ".join(_PARENTHESES.sub(" ", text).split())


def has_qualifier(text: str) -> bool:
    """Return whether a parenthesis holds words, as opposed to a unit, a number or an abbreviation."""
    return any(
        re.search(r"(?<![/\w])[A-Za-z][a-z]{3,}(?![/\w])", part) for part in _PARENTHESES.findall(text)
    )


def list_spellings(text: str) -> list[str]:
    """Return `text` with its hyphenated words joined, and with the first of each pair `a/b`."""
    return [re.sub(r"(?<=\w)-(?=\w)", "", text), re.sub(r"(?<=\w{4})/\w{4,}", "", text)]


def get_initials(name: str) -> str:
    return "".join(word[0] for word in re.findall(r"[^\W_]+", name.casefold()) if word not in ("of", "the"))


def find_definitions(texts: Iterable[str]) -> dict[str, str]:
    """Return the abbreviations that `texts` define, as `basal cell carcinoma (BCC)` does."""
    definitions = {}
    for text in texts:
        for phrase, abbreviation in _DEFINITION.findall(text) if "(" in text else ():
            words, key = phrase.split(), abbreviation.removesuffix("s").casefold()
            for name in (" ".join(words[start:]) for start in range(len(words))):
                if get_initials(name) == key:
                    definitions[key] = name
    return definitions


def expand_abbreviations(text: str, definitions: Mapping[str, str]) -> str:
    def expand(match: re.Match[str]) -> str:
        key = (match[0].removesuffix("s") if match[0][:-1].isupper() else match[0]).casefold()
        return definitions.get(key) or ABBREVIATIONS.get(key, match[0])

    return re.sub(r"[^\W_]+", expand, text)
