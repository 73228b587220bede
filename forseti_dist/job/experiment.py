"""What every job may say, whether its trials fit models or call functions."""

from abc import abstractmethod
from pathlib import Path
from typing import Any

from pydantic import Field

from forseti_dist.base.spec import JobPath, Number, Whole
from forseti_dist.interop.code.function import OwnFunction
from forseti_dist.interop.code.sources import Sources
from forseti_dist.job.own_metrics import OwnMetrics
from forseti_dist.job.questions import Problems, Questions

MOST_TRIALS = 10_000_000
_USUAL_REPETITIONS = 100


class Experiment(Questions):
    seed: Whole = Field(0, description="changes every split, draw and model")
    repetitions: Whole = Field(
        _USUAL_REPETITIONS, ge=1, description="splits, fresh datasets or seeds; each fold counts as one"
    )
    code: JobPath | None = Field(None, description="the folder with your own Python files; by default the job's")
    metrics: OwnMetrics = Field({}, description="your own, by name")
    time_limit: Number | None = Field(None, gt=0, le=1e7, description="seconds after which a trial counts as failed")

    @property
    @abstractmethod
    def own_functions(self) -> list[OwnFunction]: ...

    @property
    def own_sources(self) -> list[Sources]:
        """The user's files that it runs."""
        return [each for function in self.own_functions for each in function.prototype.sources]

    @property
    def slow_imports(self) -> set[str] | None:
        """Of its models, or None if it needs no kernel."""
        return None

    def resolved(self) -> dict[str, Any]:
        """The job with its defaults written out. Beside a copy of its code, it runs to the same results."""
        return {
            "repetitions": self.repetitions,
            "seed": self.seed,
            **({"time_limit": self.time_limit} if self.time_limit else {}),
            **({"metrics": {name: each.written for name, each in self.metrics.items()}} if self.metrics else {}),
            **self.model_dump(mode="json", include=set(Questions.model_fields), exclude_defaults=True),
        }

    def _size_and_place(self, trials_each: int) -> Problems:
        if (trials := self.repetitions * trials_each) > MOST_TRIALS:
            yield ("repetitions",), f"makes {trials:,} trials, and the limit is {MOST_TRIALS:,}"
        if self.code and not Path(self.code).is_dir():
            yield ("code",), f"{self.code} is no folder"
