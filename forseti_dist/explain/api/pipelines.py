"""A shorter way through the usual scikit-learn pipeline, which starts with a `ColumnTransformer`.

Most of such a model's time goes on checking and encoding text that the explainers hold as codes. So
each category goes through its encoder once, and is looked up from then on.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from forseti_dist.data.table import Column
from forseti_dist.explain.api.codecs import Categories, Codec, frame_of

Columns = dict[Any, Column]  # by header

_ONE_COLUMN_AT_A_TIME = (OneHotEncoder, OrdinalEncoder, SimpleImputer)
_MOST_LEVELS = 2000
_ROWS_CHECKED = 64


@dataclass(frozen=True)
class _Called:
    transformer: Any
    codecs: dict[Any, Codec]

    def __call__(self, columns: Columns) -> Any:
        output = self.transformer.transform(frame_of(self.codecs, columns))
        return output if sparse.issparse(output) else np.asarray(output)


@dataclass(frozen=True)
class _LookedUp:
    outputs: sparse.csr_matrix  # by level of each column in turn: the outputs that belong to that column
    lines: dict[Any, np.ndarray]  # by header: each code's line of `outputs`

    def __call__(self, columns: Columns) -> sparse.csr_matrix:
        lines = np.column_stack([lines.take(columns[header].values) for header, lines in self.lines.items()])
        starts = np.arange(0, lines.size + 1, lines.shape[1])
        chosen = self.outputs[lines.ravel()]
        return sparse.csr_matrix((chosen.data, chosen.indices, chosen.indptr[starts]), (len(lines), chosen.shape[1]))


@dataclass(frozen=True)
class Preprocessor:
    branches: list[Any]  # each is _Called or _LookedUp
    is_sparse: bool

    def __call__(self, columns: Columns) -> Any:
        parts = [branch(columns) for branch in self.branches]
        if self.is_sparse:
            return sparse.hstack([sparse.csr_matrix(part) for part in parts], format="csr")
        return np.hstack([_dense(part) for part in parts])


def taken_apart(model: Any, codecs: dict[Any, Codec]) -> tuple[Preprocessor, Pipeline] | None:
    """A stand-in for the first step that calls its branches itself, and the other steps."""
    if type(model) is not Pipeline or len(model) < 2 or type(first := model[0]) is not ColumnTransformer:
        return None
    used = [(step, headers) for _, step, headers in first.transformers_ if step != "drop" and np.size(headers)]
    if first.transformer_weights or hasattr(model[1], "feature_names_in_") or not all(are_names(h) for _, h in used):
        return None
    branches = [_Called(step, {header: codecs[header] for header in headers}) for step, headers in used]
    return Preprocessor(branches, first.sparse_output_), model[1:]


def with_lookups(model: Any, codecs: dict[Any, Codec], rows: Columns) -> tuple[Preprocessor, Pipeline] | None:
    """The same with categories looked up; None unless it gives just what the first step does."""
    if (apart := taken_apart(model, codecs)) is None:
        return None
    sample = {header: Column(c.name, c.values[:_ROWS_CHECKED], c.levels) for header, c in rows.items()}
    try:
        stand_in = replace(apart[0], branches=list(map(_shortened, apart[0].branches)))
        is_faithful = _identical(stand_in(sample), model[0].transform(frame_of(codecs, sample)))
    except (ValueError, TypeError):  # such as a category that the encoder refuses, and may never be asked about
        return None
    return (stand_in, apart[1]) if is_faithful else None


def are_names(headers: Any) -> bool:
    """Whether a branch of a `ColumnTransformer` lists its columns by name."""
    return np.ndim(headers) == 1 and all(isinstance(header, str) for header in headers)


def _shortened(called: _Called) -> _Called | _LookedUp:
    transformer, codecs = called.transformer, called.codecs
    steps = [step for _, step in transformer.steps] if type(transformer) is Pipeline else [transformer]
    sizes = {header: len(codec.originals) for header, codec in codecs.items() if isinstance(codec, Categories)}
    is_tabular = len(sizes) == len(codecs) and sum(sizes.values()) <= _MOST_LEVELS
    return _tabulated(called, sizes) if is_tabular and all(type(s) in _ONE_COLUMN_AT_A_TIME for s in steps) else called


def _tabulated(called: _Called, sizes: dict[Any, int]) -> _LookedUp:
    """Vary one column at a time: the outputs that move are that column's."""
    counts = list(sizes.values())
    column_of_line, lines = np.repeat(np.arange(len(counts)), counts), np.arange(sum(counts))
    codes = np.zeros((len(counts), len(lines)), np.int32)
    codes[column_of_line, lines] = np.concatenate([np.arange(count) for count in counts])
    outputs = _dense(called({header: Column("", values) for header, values in zip(sizes, codes, strict=True)}))
    moved = (outputs != outputs[0]) & ~(np.isnan(outputs) & np.isnan(outputs[0]))
    owner = column_of_line[moved.argmax(axis=0)]
    owned = np.where(owner == column_of_line[:, None], outputs, 0)
    return _LookedUp(sparse.csr_matrix(owned), dict(zip(sizes, np.split(lines, np.cumsum(counts)[:-1]), strict=True)))


def _identical(ours: Any, theirs: Any) -> bool:
    if type(ours) is not type(theirs) or ours.dtype != theirs.dtype:
        return False
    return np.array_equal(_dense(ours), _dense(theirs), equal_nan=True)


def _dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix
