"""The public benchmark datasets: their files, columns and usual roles."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from forseti_dist.data.download import RemoteFile, fetch
from forseti_dist.data.table import Table
from forseti_dist.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases"
_PROPUBLICA = "https://raw.githubusercontent.com/propublica/compas-analysis/bafff5da3f2e45eca6c2d5055faad269defd135a"


@dataclass(frozen=True)
class PublicDataset:
    credit: str
    files: tuple[RemoteFile, ...]
    read: Callable[[Path], "pd.DataFrame"]
    rows: int
    numbers: tuple[str, ...]
    categories: tuple[str, ...]
    features: tuple[str, ...]
    sensitive: tuple[str, ...]
    label: str
    positive: str | int
    negative: str | int

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        paths = fetch(self.files)
        frame = pd.concat([self._checked(path) for path in paths], ignore_index=True)
        if len(frame) != self.rows:
            raise InputError(
                f"found {len(frame):,} rows, not the published {self.rows:,}, in "
                f"{' and '.join(map(str, paths))}. Replace what is not the published file."
            )
        return frame

    def table(self, features: tuple[str, ...], sensitive: tuple[str, ...]) -> Table:
        from forseti_dist.data import frames

        frame = self.frame()
        return Table(
            tuple(frames.feature_column(name, frame[name], name in self.numbers) for name in features),
            frames.group_columns(frame[list(sensitive)]),
            frames.favourable(frame[self.label], self.positive)[0],
        )

    def _checked(self, path: Path) -> "pd.DataFrame":
        try:
            frame = self.read(path)[[*self.numbers, *self.categories, self.label]]
            if not frame[self.label].isin([self.positive, self.negative]).all():
                raise ValueError(f"{self.label} should be {self.positive} or {self.negative} in every row")
            return frame.astype(dict.fromkeys(self.numbers, "int64"))
        except (OSError, KeyError, ValueError) as error:
            raise InputError(f"{path} is not the published file: {error}. Replace it.") from error


def _read_csv(path: Path, **options: Any) -> "pd.DataFrame":
    import pandas as pd

    return pd.read_csv(path, skipinitialspace=True, **options)


_ADULT_HEADER = (
    "age", "workclass", "fnlwgt", "education", "education-num", "marital-status", "occupation", "relationship",
    "race", "sex", "capital-gain", "capital-loss", "hours-per-week", "native-country", "income",
)  # fmt: skip
_ADULT_NUMBERS = ("age", "fnlwgt", "education-num", "capital-gain", "capital-loss", "hours-per-week")
_COMPAS_NUMBERS = ("age", "priors_count", "juv_fel_count", "juv_misd_count", "juv_other_count")


def _read_adult(path: Path) -> "pd.DataFrame":
    # The test file has a title line that starts with "|", and a dot after each label.
    frame = _read_csv(path, names=_ADULT_HEADER, comment="|", na_values="?", dtype={"income": "string"})
    return frame.assign(income=frame["income"].str.removesuffix(".").astype(str))


DATASETS = {
    "adult": PublicDataset(
        credit="Adult census income (Becker and Kohavi, UCI Machine Learning Repository)",
        files=(
            RemoteFile(
                "adult.data",
                f"{_UCI}/adult/adult.data",
                "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
            ),
            RemoteFile(
                "adult.test",
                f"{_UCI}/adult/adult.test",
                "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05",
            ),
        ),
        read=_read_adult,
        rows=48_842,
        numbers=_ADULT_NUMBERS,
        categories=tuple(name for name in _ADULT_HEADER[:-1] if name not in _ADULT_NUMBERS),
        features=(
            "age", "workclass", "education", "marital-status", "occupation", "relationship",
            "capital-gain", "hours-per-week",
        ),
        sensitive=("sex", "race"),
        label="income",
        positive=">50K",
        negative="<=50K",
    ),
    "compas": PublicDataset(
        credit="COMPAS two-year recidivism (Angwin, Larson, Mattu and Kirchner, ProPublica)",
        files=(
            RemoteFile(
                "compas-scores-two-years.csv",
                f"{_PROPUBLICA}/compas-scores-two-years.csv",
                "c451db85908b2f7fef1d83203bedf6b71ecda0d5af468d82ae62178f91d0cc7d",
            ),
        ),
        read=_read_csv,
        rows=7_214,
        numbers=_COMPAS_NUMBERS,
        # The file's other columns identify people or give the label away.
        categories=("c_charge_degree", "sex", "race"),
        features=(*_COMPAS_NUMBERS, "c_charge_degree"),
        sensitive=("sex", "race"),
        label="two_year_recid",
        positive=0,
        negative=1,
    ),
}  # fmt: skip
