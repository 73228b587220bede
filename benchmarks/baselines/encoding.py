"""DataFrames with text columns as scikit-learn's estimators need them."""

import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, OrdinalEncoder, StandardScaler

MOST_CATEGORIES = 254  # as in ours
MOST_INDICATORS = 100
_NEW_ONES = {"handle_unknown": "use_encoded_value", "unknown_value": -1}


def _by_type(X: pd.DataFrame, of_numbers: object, of_texts: object, **options: object) -> ColumnTransformer:
    numbers = list(X.select_dtypes("number"))
    texts = [name for name in X if name not in numbers]
    steps = [(step, names) for step, names in ((of_numbers, numbers), (of_texts, texts)) if names]
    return make_column_transformer(*steps, verbose_feature_names_out=False, **options)


def _codes(X: pd.DataFrame) -> OrdinalEncoder:
    """Merging rare categories is slow, so it is asked for only where there are any."""
    is_many = X.select_dtypes(exclude="number").head(5000).nunique().max() > MOST_CATEGORIES
    return OrdinalEncoder(max_categories=MOST_CATEGORIES if is_many else None, **_NEW_ONES)


def binner(X: pd.DataFrame) -> ColumnTransformer:
    return _by_type(X, KBinsDiscretizer(5, encode="ordinal"), _codes(X))


def ordinal(X: pd.DataFrame) -> ColumnTransformer:
    """For trees, which are far slower on indicators."""
    return _by_type(X, "passthrough", OrdinalEncoder(**_NEW_ONES))


def one_hot(X: pd.DataFrame, of_numbers: object = None, sparse: bool = False) -> ColumnTransformer:
    texts = OneHotEncoder(handle_unknown="ignore", sparse_output=sparse, max_categories=MOST_INDICATORS)
    return _by_type(X, of_numbers or StandardScaler(), texts, sparse_threshold=float(sparse))
