"""scikit-learn scorers that hand sensitive attributes to the model and the metric, as stock ones do not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.utils.metadata_routing import MetadataRequest

from forseti_dist.base.errors import InputError, unknown_name
from forseti_dist.data import frames
from forseti_dist.data.foreign import to_pandas
from forseti_dist.interop.answers import Asked, classes_of, gives_scores
from forseti_dist.interop.parts import DECIDING, needs_groups
from forseti_dist.metrics.catalogue import catalogue_for, recognised
from forseti_dist.metrics.definitions import PERFORMANCE, metric_names
from forseti_dist.metrics.measure import SMALLEST_SHARE, EvaluationSet
from forseti_dist.metrics.weighting import kept_weights


def make_scorer(metric: str, *, positive: Any = None, sensitive: str | Sequence[str] | None = None) -> Scorer:
    """A `scoring=` argument for any metric. Those where lower is better are negated.

    Args:
        metric: A name such as "auc", "intersectional_parity" or "kl_sex".
        positive: The favourable label. Only 0/1, -1/1 and boolean labels imply it.
        sensitive: Columns of X that are the sensitive attributes. Without it they arrive as
            `sensitive_features`, through scikit-learn's metadata routing.
    """
    columns = [sensitive] if isinstance(sensitive, str) else list(sensitive or ())
    known = metric_names(columns or ["A"])
    declared = (catalogue_for(columns) if columns else recognised([metric]))[metric]
    if metric not in known and not declared.rates:
        raise InputError(unknown_name("metric", metric, known))
    if declared.better is None:
        raise InputError(f"{metric} is neither better high nor better low, so it cannot rank models")
    return Scorer(metric, positive, tuple(columns))


@dataclass(frozen=True)
class Scorer:
    metric: str
    positive: Any
    sensitive: tuple[str, ...]

    def __call__(
        self, estimator: Any, X: Any, y: Any, *, sensitive_features: Any = None, sample_weight: Any = None
    ) -> float:
        # An outside model gets the kind of table that it was fitted to, unless that has no rows yet.
        X, sensitive_features = X if hasattr(X, "shape") else to_pandas(X), to_pandas(sensitive_features)
        labels = frames.one_column(y := to_pandas(y), "y")
        frames.require_same_rows(y=y, sensitive_features=sensitive_features)
        label, positive = frames.favourable(labels, self.positive)
        groups = self._groups(X, sensitive_features)
        known, declared = metric_names(groups.columns), catalogue_for(groups.columns)[self.metric]
        if self.metric not in known:
            raise InputError(unknown_name("metric", self.metric, known))

        given = groups if not groups.empty and needs_groups(estimator, DECIDING) else None
        asked = Asked(estimator, classes_of(estimator).index(positive))
        if declared.needs_probabilities:
            if not hasattr(estimator, "predict_proba"):
                raise InputError(f"{self.metric} takes probabilities, and {type(estimator).__name__} gives none")
            score = asked("probability", X, given)
        elif declared.needs_scores:
            if not gives_scores(estimator):
                raise InputError(f"{self.metric} takes scores, and {type(estimator).__name__} gives only decisions")
            score = asked("score", X, given)
        else:
            score = asked("decision", X, given)
        weight = None
        if sample_weight is not None:
            kept, weight = kept_weights(sample_weight, y)
            label, score, groups = label[kept], score[kept], groups if groups.empty else groups.iloc[kept]
        evaluation = EvaluationSet(label, frames.group_columns(groups), smallest_share=SMALLEST_SHARE, weight=weight)
        value = evaluation.measure(score, only=[self.metric]).metrics[self.metric]
        return value if declared.better == "higher" else -value

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sensitive_features", alias=True)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        """scikit-learn's searches ask this of a scorer."""
        return True

    def _groups(self, X: Any, sensitive_features: Any) -> pd.DataFrame:
        if self.sensitive:
            X = to_pandas(X)
            for name in self.sensitive:
                if name not in (headers := list(getattr(X, "columns", ()))):
                    raise InputError(f"sensitive: {unknown_name('column', name, map(str, headers))}")
            return X[list(self.sensitive)]
        if sensitive_features is not None:
            return frames.sensitive_frame(sensitive_features)[0]
        if self.metric in PERFORMANCE:
            return pd.DataFrame()
        raise InputError(
            f"{self.metric} needs the sensitive attributes. Name their columns with make_scorer(..., sensitive=), "
            "or pass sensitive_features after sklearn.set_config(enable_metadata_routing=True)."
        )
