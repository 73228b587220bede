"""The tables at the end of docs/job-file.md. Run this file to write them anew."""

from pathlib import Path

from forseti_dist.base.spec import Spec
from forseti_dist.data.conditions import Condition
from forseti_dist.data.splits import Split
from forseti_dist.data.synthetic import Synthetic
from forseti_dist.job.comparison import Comparison
from forseti_dist.job.editors.fields import as_yaml, default_of, meaning_of
from forseti_dist.job.explain import Explain
from forseti_dist.job.functions import FunctionJob
from forseti_dist.job.own_metrics import Declaration
from forseti_dist.job.questions import Hypothesis, Selection
from forseti_dist.job.schema import Job
from forseti_dist.job.sources import Source

PAGE = Path(__file__).parents[1] / "docs/job-file.md"
SECTIONS = {
    "The top level": Job,
    "`data`": Source,
    "A condition, in `positive`, `where` and `groups`": Condition,
    "`synthetic`": Synthetic,
    "`split`": Split,
    "Each of `metrics`": Declaration,
    "A selection, in `models`": Selection,
    "Each of `hypotheses`": Hypothesis,
    "`explain`": Explain,
    **{f"`explain.{part}`": type(asked) for part, asked in Explain(**dict.fromkeys(Explain.model_fields, True))},
    "For functions, in place of `data` and `models`": FunctionJob,
    "For `forseti compare`, in place of `data` and `models`": Comparison,
}


def current_page() -> str:
    written = PAGE.read_text("utf-8").partition("-->\n")
    return "".join([*written[:2], *(table(title, spec) for title, spec in SECTIONS.items())])


def table(title: str, spec: type[Spec]) -> str:
    inherited = [key for base in spec.__bases__ for key in base.model_fields]
    keys = [key for key in spec.model_fields if spec not in (Comparison, FunctionJob) or key not in inherited]
    keys.sort(key=lambda key: (not spec.model_fields[key].is_required(), key in inherited))
    rows = (f"| `{key}` | {default(spec, key)} | {meaning_of(spec, key)} |\n" for key in keys)
    return f"\n### {title}\n\n| key | default | meaning |\n|---|---|---|\n{''.join(rows)}"


def default(spec: type[Spec], key: str) -> str:
    if spec.model_fields[key].is_required():
        return "required"
    return "" if (value := default_of(spec, key)) in (None, "", [], {}) else f"`{as_yaml(value)}`"


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
