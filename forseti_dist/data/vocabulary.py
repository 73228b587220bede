"""What the names of columns and values suggest: harm, benefit, or a protected attribute."""

import re
from collections.abc import Iterable

from forseti_dist.data.spelling import folded
from forseti_dist.data.table import Column

_HARM = (
    r"default\w*|delinq\w*|dlq\w*|arrears|overdue|late|charged?_?off|bankrupt\w*|insolven\w*|foreclos\w*|evict\w*"
    r"|recid\w*|reoffen\w*|(re)?arrest\w*|convict\w*|guilty|violen\w*|crime|fraud\w*|abuse\w*"
    r"|churn\w*|attrition|terminated|fired|dismiss\w*|unemployed|drop(ped)?_?out|expelled|suspended"
    r"|deny|denied|denial|reject\w*|refus\w*|declined|fail\w*|bad|adverse|harm\w*|ausfall"
    r"|died|dead|deaths?|deceased|mortality|sick|ill|illness|disease\w*|cancer|malignant|stroke|diabetes|sepsis"
    r"|readmi\w*|relapse\w*|infect\w*|icu|hospital\w*|expired?|past_?due|poverty|poor|homeless\w*|injur\w*"
)
_PERHAPS_HARM = r"risk\w*|pd|flagged|no_?show|missed|claim\w*"  # in the German credit data a `credit_risk` of 1 is good
_BENEFIT = (
    r"approv\w*|accept\w*|admit\w*|admission|hired?|granted|pass(ed|es)?|surviv\w*|(re)?paid|good|promot\w*|selected"
    r"|eligible|qualified|success\w*|graduated?|employed|offer(ed)?|originated|creditworthy|healthy|favou?rable"
    r"|callback|invited|shortlisted|funded|awarded|income|salary|wages?|earnings|grade|gpa|bewilligt|genehmigt"
)
_NEGATION = r"no|not|non|never|without|free|low"
_VERB = "(is|was|has|had|did|ever|loan)?"  # as in isdefault

# Those that a first job measures, and others that the law protects in many places.
FIRST_PROTECTED = {
    "sex": r"sex|gender|geschlecht|sexe|sexo|g[eé]nero|male|female|wom[ae]n",
    "race": r"race|racial|raza|rac|skin_?(colou?r|tone)|black|non_?white|minority|caste|indigenous|aboriginal",
    "ethnicity": r"ethnic\w*|hisp\w*|latin[oax]|ancestry",
    "religion": r"religio\w*|faith|konfession",
    "disability": r"disab\w*|handicap\w*|behinder\w*",
}
PROTECTED = FIRST_PROTECTED | {
    "age": r"age|agep|alter|edad|birth_?year|year_of_birth|yob",
    "marital status": r"marital|marriage|married|familienstand",
    "nationality": r"nationality|citizen\w*|foreigner|foreign$|foreign_?(worker|born|national)|(im)?migra\w*|nativity|"
    r"(birth|native)_?(place|country)|(place|country)_of_(birth|origin)|national_origin",
    "sexual orientation": r"sexuality|sexual_?orientation|lgbt\w*|transgender",
    "pregnancy": r"pregnan\w*",
    "veteran status": r"veteran\w*",
}
_CENSUS_CODES = {"dis": "disability", "mar": "marital status", "cit": "nationality", "pobp": "nationality"}
_THINGS = r"account|vehicle|car|loan|credit|building|house|home|property|company|firm|business|file|device|key|friday"
_VALUES = {
    "sex": ({"male", "female"}, {"man", "woman"}, {"men", "women"}, {"männlich", "weiblich"}),
    "race": ({"white", "black", "asian"}, {"white", "black", "hispanic"}, {"caucasian"}, {"african-american"}),
    "religion": ({"christian", "muslim"}, {"catholic", "protestant"}, {"hindu", "muslim"}),
}
_LETTERS_OF_SEX = ({"m", "f"}, {"m", "f", "x"}, {"m", "f", "u"}, {"m", "f", "o"})
_MOST_VALUES_READ = 30


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def has_word(name: str, words: str) -> bool:
    """With `_?` inside a word, `first_?name` is also found where it is written as two."""
    return re.search(f"(?<![^_])({words})(?![^_])", "_".join(_words(name))) is not None


def is_about(name: str, words: str) -> bool:
    """Whether it ends in one of them: an `email_domain` is a domain."""
    return re.search(f"(?<![^_])({words})$", "_".join(_words(name))) is not None


def goodness(name: str) -> int:
    """1 for a benefit, -1 for a harm, and 0 if it names neither or both."""
    is_lacking = has_word(name, f"(un|in|dis|non)({_BENEFIT})")
    sign = has_word(name, f"{_VERB}({_BENEFIT})") - (has_word(name, f"{_VERB}({_HARM})") or is_lacking)
    return -sign if has_word(name, _NEGATION) else sign


def suggests_harm(name: str) -> bool:
    """Whether a 1 in such a column may well be the unfavourable outcome."""
    return goodness(name) < 0 or (goodness(name) == 0 and has_word(name, f"{_VERB}({_HARM}|{_PERHAPS_HARM})"))


def protected_by_values(column: Column) -> str | None:
    levels = _levels(column)
    return next((kind for kind, sets in _VALUES.items() if any(each <= levels for each in sets)), None)


def protected_columns(columns: Iterable[Column]) -> dict[str, str]:
    """By name, the protected attribute that each seems to hold."""
    found, lettered = {}, {}
    for column in columns:
        named = (kind for kind, words in PROTECTED.items() if has_word(column.name, words))
        kind = protected_by_values(column) or _CENSUS_CODES.get(folded(column.name))
        if kind := kind or (None if has_word(column.name, _THINGS) else next(named, None)):
            found[column.name] = kind
        elif _levels(column) in _LETTERS_OF_SEX:
            lettered[column.name] = "sex"
    # Beside a column of sex, F and M are something else, such as felony and misdemeanour.
    return found if "sex" in found.values() else found | lettered


def _levels(column: Column) -> set[str]:
    return set(map(folded, column.levels or ())) if len(column.levels or ()) <= _MOST_VALUES_READ else set()
