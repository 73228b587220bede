"""The public benchmark datasets: their files, and their columns' usual roles."""

from dataclasses import dataclass
from typing import Any

from forseti_dist.data.download import RemoteFile

_UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases"
_PROPUBLICA = "https://raw.githubusercontent.com/propublica/compas-analysis/bafff5da3f2e45eca6c2d5055faad269defd135a"
_AEQUITAS = (
    "https://raw.githubusercontent.com/dssg/aequitas/4dc71c69cdf15f3dfa53638665d722f5f1763bad/datasets/FolkTables"
)
_SURVEY = "https://raw.githubusercontent.com/tailequy/fairness_dataset/abb5a18b822ba56a221c5311082e192e85000b95/experiments/data"


@dataclass(frozen=True)
class PublicDataset:
    credit: str
    rows: int
    files: tuple[RemoteFile, ...]
    recipe: dict[str, Any]  # as a job would say it


def _files(folder: str, **sha256_by_name: str) -> tuple[RemoteFile, ...]:
    return tuple(RemoteFile(name, f"{folder}/{name}", sha256) for name, sha256 in sha256_by_name.items())


def _surveyed(credit: str, rows: int, file: str, sha256: str, **recipe: Any) -> PublicDataset:
    """As cleaned for the survey of Le Quy, Roy, Iosifidis, Zhang and Ntoutsi (2022)."""
    return PublicDataset(f"{credit}, cleaned by Le Quy and others", rows, _files(_SURVEY, **{file: sha256}), recipe)


DATASETS = {
    "adult": PublicDataset(
        "Adult census income (Becker and Kohavi, UCI Machine Learning Repository)",
        48_842,
        _files(f"{_UCI}/adult", **{
            "adult.data": "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
            "adult.test": "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05",
        }),
        {
            "columns": [
                "age", "workclass", "fnlwgt", "education", "education-num", "marital-status", "occupation",
                "relationship", "race", "sex", "capital-gain", "capital-loss", "hours-per-week", "native-country",
                "income",
            ],
            "label": "income", "positive": ">50K", "sensitive": ["sex", "race"],
            "features": [
                "age", "workclass", "education", "marital-status", "occupation", "relationship", "capital-gain",
                "hours-per-week",
            ],
        },
    ),
    "acs_income": PublicDataset(
        "A fifth of the 2018 ACS income task (US Census Bureau; Ding, Hardt, Miller and Schmidt), as split by Aequitas",
        332_900,
        _files(_AEQUITAS, **{
            "ACSIncome.validation.parquet": "cbe16ab9be0996473f132d3a7fafe456e7db6cb3b63c4d1fcc74e3e92b0bcef2",
        }),
        {
            "label": "PINCP", "positive": 1, "sensitive": ["SEX", "RAC1P"],
            "categories": ["COW", "MAR", "OCCP", "POBP", "RELP"],
            "groups": {
                "SEX": {"Male": 1, "Female": 2},
                "RAC1P": {"White": 0, "Black": 1, "Asian": 5, "Other": [2, 3, 4, 6, 7, 8]},
            },
        },
    ),
    "compas": PublicDataset(
        "COMPAS two-year recidivism (Angwin, Larson, Mattu and Kirchner, ProPublica)",
        7_214,
        _files(_PROPUBLICA, **{
            "compas-scores-two-years.csv": "c451db85908b2f7fef1d83203bedf6b71ecda0d5af468d82ae62178f91d0cc7d",
        }),
        {
            "label": "two_year_recid", "positive": 0, "sensitive": ["sex", "race"],
            # The file's other columns identify people or give the label away.
            "features": [
                "age", "priors_count", "juv_fel_count", "juv_misd_count", "juv_other_count", "c_charge_degree",
            ],
        },
    ),
    "german": _surveyed(
        "German credit (Hofmann)", 1_000,
        "german_data_credit.csv", "61effc34f9ef78ffeeb350141608c2e8ec9bf8978b64c29dbd16bb7a19bf763f",
        label="class-label", positive=1, sensitive=["sex", "age"], groups={"age": [25]},
    ),
    "bank": _surveyed(
        "Bank marketing (Moro and others)", 40_004,
        "bank-full.csv", "03e78e93396e664a079dff3e1df1b40b6359b1f9945adfb9a09ceabd0fb79193",
        label="y", positive="yes", sensitive=["marital"], drop=["duration"],  # known only afterwards
    ),
    "credit": _surveyed(
        "Default of credit card clients (Yeh and Lien)", 30_000,
        "credit-card-clients.csv", "7cfc3bb35b6986be40cccb5d490806f082b46f93afafdce27fd7f409eb5abb02",
        label="default payment", positive=0, sensitive=["SEX"], categories=["EDUCATION", "MARRIAGE"],
    ),
    "law": _surveyed(
        "Law school bar passage (Wightman)", 20_798,
        "law_school_clean.csv", "23c1b173f3480beb7afc4957b107a9917dfc4a8dc9d87ea6034ec35222152452",
        label="pass_bar", positive=1, sensitive=["male", "race"],
    ),
    "oulad": _surveyed(
        "Open University learning analytics (Kuzilek and others)", 21_562,
        "oulad_clean.csv", "79da53cda30ae6fbe069c6bfd8d6d36f3235ca13e06954ba4fc78f1124d6eeac",
        label="final_result", positive="Pass", sensitive=["gender", "disability"], drop=["id_student"],
    ),
    "student": _surveyed(
        "Student performance in Portuguese (Cortez and Silva)", 649,
        "student_por_new.csv", "9b28eca5795ae9feeb72eb73b837680ad579c7d991c03014b09c2234d0e1d60d",
        label="class", positive="High", sensitive=["sex"],
    ),
    "crime": _surveyed(
        "Communities and crime (Redmond)", 1_994,
        "communities_crime.csv", "6ca7f7a9c71b7aa61b2b0a95769f296e8194ab212b1b2723f2017b8780492fa7",
        label="class", positive=0, sensitive=["Black"], drop=["state", "communityname", "fold", "ViolentCrimesPerPop"],
    ),
}  # fmt: skip
