"""A user's model and frames, as the core takes them."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from forseti_dist.base.errors import InputError
from forseti_dist.data import frames
from forseti_dist.data.table import Column, Table
from forseti_dist.explain.api import codecs, inputs
from forseti_dist.explain.api.scoring import ForeignScore, OurScore, favourable_class, is_classifier
from forseti_dist.explain.core.answers import Answers
from forseti_dist.explain.core.tables import NO_LABEL, Score
from forseti_dist.interop.answers import ANSWERS, Asked, classes_of, draws_decisions
from forseti_dist.interop.delivery import answering_part
from forseti_dist.interop.parts import DECIDING, needs_groups
from forseti_dist.models.estimator.base import Classifier


class Subject:
    """Which columns of `rows` the model takes, and how it is asked about them.

    Attributes:
        frame: The rows, with any `sensitive_features` that the model reads as further columns.
        headers: The columns that the model takes, in its order.
        apart: Those that it takes as `sensitive_features`.
    """

    def __init__(self, model: Any, rows: Any, what: str, positive: Any, sensitive_features: Any) -> None:
        self.frame = inputs.as_frame(rows, what)
        if sensitive_features is not None:
            frames.require_same_rows(
                **{what: rows if np.ndim(rows) == 2 else self.frame}, sensitive_features=sensitive_features
            )
        self._model, self._is_classifier = model, is_classifier(model)
        last = answering_part(model)
        self.positive = (
            getattr(last, "positive", None) if positive is None and isinstance(last, Classifier) else positive
        )
        self._favourable = favourable_class(model, self.positive) if self._is_classifier else 1
        self._is_ours = all(
            getattr(type(model), m, None) is getattr(Classifier, m) for m in ("predict", "predict_proba")
        )
        self.headers = self._fitted_headers(what)
        self._given = None if sensitive_features is None else inputs.sensitive_frame(sensitive_features, model)
        self.apart = self._sensitive_apart(self._given)
        self._passed = list(self.headers)
        for name in self.apart:
            self.include(name)

    @property
    def sensitive_names(self) -> list[str]:
        return [*inputs.known_sensitive(self._model), *(() if self._given is None else self._given.columns)]

    def include(self, header: Any) -> None:
        """Encode a column of the rows or of `sensitive_features`, even if the model does not take it."""
        if self._given is not None and header in self._given.columns and header not in self.frame.columns:
            self.frame = self.frame.assign(**{header: self._given[header].array})
        inputs.require_columns(self.frame, [header], "column")
        if header not in self.headers:
            self.headers.append(header)

    def require_known_labels(self, y: Any) -> None:
        if self._is_classifier:
            classes = classes_of(self._model)
            if strange := [label for label in frames.one_column(y, "y").unique().tolist() if label not in classes]:
                raise InputError(f"y holds {strange[0]!r}, and the model's classes are {classes}")

    def encode(
        self,
        others: pd.DataFrame | None = None,
        categorical: Sequence[Any] = (),
        *,
        others_lead: bool = True,
        decides: bool = True,
    ) -> Encoded:
        """The rows and `others` with the same levels. A column that `others` lacks is missing there.

        `others` decide whether a column holds numbers if they lead.
        Unless it `decides`, only probabilities will be asked for.
        """
        codec_of: dict[Any, codecs.Codec] = {}
        row_columns, other_columns, trained = [], [], self._trained_levels()
        for position, header in enumerate(self.headers):
            own, name = self.frame[header], str(header)
            parts = [others[header], own] if others is not None and header in others.columns else [own]
            if header not in categorical and self._holds_numbers(position, parts if others_lead else parts[::-1]):
                codec_of[header], columns = codecs.encode_numbers(name, parts, like=own)
            else:
                codec_of[header], columns = codecs.encode_categories(name, parts, trained.get(name))
            row_columns.append(columns[-1])
            if others is not None:
                other_columns.append(columns[0] if len(parts) == 2 else _absent(columns[0], len(others)))
        rows, other_rows = (Table(tuple(columns), (), NO_LABEL) for columns in (row_columns, other_columns))
        if self._is_ours:
            answers, unread = self._our_answers(codec_of, rows)
        else:
            answers, unread = self._foreign_answers(codec_of), ()
            if decides and self._is_classifier:
                is_whole = others is not None and set(self.headers) <= set(others.columns)
                answers = answers.steadied(other_rows if is_whole else rows)
        return Encoded(answers, rows, other_rows, codec_of, unread)

    def _fitted_headers(self, what: str) -> list[Any]:
        """Further columns, such as an id or the label, are carried along if the model's are known by name."""
        model, present = self._model, self.frame.columns.tolist()
        if self._is_classifier and (fitted := _fitted_names(model)) is not None:
            as_lightgbm_has_them = {str(header).replace(" ", "_"): header for header in present}
            fitted = [name if name in present else as_lightgbm_has_them.get(name, name) for name in fitted]
            if any(isinstance(header, str) for header in present) or len(present) != len(fitted):
                inputs.require_columns(self.frame, fitted, f"{what} should have the model's columns")
                return fitted
            raise InputError(f"{what} should be a DataFrame with the model's columns: {', '.join(fitted)}")
        if self._is_classifier and (count := getattr(model, "n_features_in_", len(present))) != len(present):
            raise InputError(f"the model takes {count} columns, and {what} has {len(present)}")
        return present

    def _sensitive_apart(self, given: pd.DataFrame | None) -> list[str]:
        model = self._model
        if not self._is_ours:
            is_wanted = given is not None and self._is_classifier and needs_groups(model, DECIDING)
            return given.columns.tolist() if given is not None and is_wanted else []
        layout = model.layout_
        if not model.settings_.predicts_from_sensitive or layout.sensitive_in_x is not None:
            return []
        at_hand = [*self.frame.columns, *(() if given is None else given.columns)]
        if any(name not in at_hand for name in layout.sensitive):
            raise InputError(
                f"this model predicts from {', '.join(layout.sensitive)} too: "
                "add them as columns, or pass sensitive_features"
            )
        if set(layout.sensitive) <= set(layout.headers):
            raise InputError(
                f"this model was fitted with sensitive_features that differ from the columns {list(layout.sensitive)} "
                "of X, so those names are ambiguous. Give the attributes names of their own."
            )
        return list(layout.sensitive)

    def _trained_levels(self) -> dict[str, tuple[str, ...]]:
        if not self._is_ours:
            return {}
        layout = self._model.layout_
        # By our headers, which differ from the fitted ones if the model was fitted to an array.
        names = [str(self.headers[position]) for position in layout.features]
        names += [str(self.headers[position]) for position in layout.sensitive_in_x or ()] or layout.sensitive
        return dict(zip(names, self._model.levels_, strict=True))

    def _holds_numbers(self, position: int, parts: list[pd.Series]) -> bool:
        if self._is_ours and (position < len(self._passed) or parts[0].name in self.apart):
            return self._model.layout_.features.get(position, False)
        return codecs.holds_numbers(parts)

    def _our_answers(self, codec_of: dict[Any, codecs.Codec], rows: Table) -> tuple[Answers, tuple[str, ...]]:
        model, sensitive = self._model, ()
        if model.settings_.predicts_from_sensitive:
            sensitive = model.layout_.sensitive_in_x or tuple(map(self.headers.index, self.apart))
        numbers = {
            position: frames.number_column(str(header), pd.Series(codec.originals)).values
            for position, (header, codec) in enumerate(codec_of.items())
            if model.layout_.features.get(position) and isinstance(codec, codecs.Categories)
        }
        score = OurScore(model.model_, tuple(model.layout_.features), sensitive, self._favourable, numbers)
        read = {*score.features, *score.sensitive}
        return Answers.alike(score), tuple(column.name for at, column in enumerate(rows.features) if at not in read)

    def _foreign_answers(self, codec_of: dict[Any, codecs.Codec]) -> Answers:
        model, passed = self._model, {header: codec_of[header] for header in self._passed}
        is_nameless = self._is_classifier and hasattr(model, "n_features_in_") and _fitted_names(model) is None
        build = partial(_without_names if is_nameless else codecs.frame_of, passed)

        def scored(function: Any) -> Score:
            return ForeignScore(function, list(codec_of), build, {name: codec_of[name] for name in self.apart})

        if not self._is_classifier:
            return Answers.alike(scored(model))
        answers = Answers(*(scored(partial(Asked(model, self._favourable), each)) for each in ANSWERS))
        return Answers.alike(answers.probability) if draws_decisions(model) else answers


class Encoded(NamedTuple):
    answers: Answers
    rows: Table
    others: Table
    codecs: dict[Any, codecs.Codec]  # by header
    unread: tuple[str, ...]  # columns that the model is known not to read


def _absent(like: Column, rows: int) -> Column:
    return Column(like.name, np.full(rows, np.nan) if like.levels is None else np.full(rows, -1, np.int32), like.levels)


def _without_names(codec_of: dict[Any, codecs.Codec], columns: dict[Any, Column]) -> Any:
    """A model that scikit-learn fitted to an array warns when it is given names."""
    if all(isinstance(codec, codecs.Numbers) for codec in codec_of.values()):
        return np.array([codec.decode(columns[header].values) for header, codec in codec_of.items()]).T
    return codecs.frame_of(codec_of, columns).set_axis(range(len(codec_of)), axis=1)


def _fitted_names(model: Any) -> list[str] | None:
    """CatBoost has its own word for them. It and LightGBM make names up for an array."""
    names = list(getattr(model, "feature_names_in_", getattr(model, "feature_names_", None) or ()))
    made_up = ([f"{prefix}{position}" for position in range(len(names))] for prefix in ("", "Column_"))
    return None if names in made_up else names
