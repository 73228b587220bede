"""The public benchmark datasets: their files, columns and usual roles."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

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
            found = f"{' and '.join(map(str, paths))}: {len(frame):,} rows"
            warnings.warn(f"{found}, and not the published {self.rows:,}", stacklevel=2)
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
        import pandas as pd

        try:
            frame = self.read(path)
            columns = {name: pd.to_numeric(frame[name]) for name in self.numbers}
            for name in (*self.categories, self.label):
                columns[name] = (text := frame[name].astype(str).str.strip()).where(frame[name].notna() & (text != ""))
            label = columns[self.label] if isinstance(self.positive, str) else pd.to_numeric(frame[self.label])
            if frame.empty or not label.isin([self.positive, self.negative]).all():
                raise ValueError(f"{self.label} should be {self.positive} or {self.negative} in every row")
        except (OSError, KeyError, ValueError) as error:
            cause = f"it has no column {error}" if isinstance(error, KeyError) else str(error).strip()
            raise InputError(f"{path} is not the published file: {cause}. Replace it.") from error
        return pd.DataFrame(columns | {self.label: label.astype(type(self.positive))})


_ADULT_HEADER = (
    "age", "workclass", "fnlwgt", "education", "education-num", "marital-status", "occupation", "relationship",
    "race", "sex", "capital-gain", "capital-loss", "hours-per-week", "native-country", "income",
)  # fmt: skip
_ADULT_NUMBERS = ("age", "fnlwgt", "education-num", "capital-gain", "capital-loss", "hours-per-week")
_COMPAS_NUMBERS = ("age", "priors_count", "juv_fel_count", "juv_misd_count", "juv_other_count")


def _read_adult(path: Path) -> "pd.DataFrame":
    import pandas as pd

    # The test file has a title line that starts with "|", and a dot after each label.
    frame = pd.read_csv(
        path, names=_ADULT_HEADER, comment="|", na_values="?", skipinitialspace=True, dtype={"income": str}
    )
    return frame.assign(income=frame["income"].str.removesuffix("."))


def _read_compas(path: Path) -> "pd.DataFrame":
    from forseti_dist.data.delimited import read_delimited

    frame = read_delimited(path, ("age", "two_year_recid"))
    return frame.loc[:, ~frame.columns.duplicated()]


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
        read=_read_compas,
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
