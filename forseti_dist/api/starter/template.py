"""The text of a first job."""

import io
import json
from collections.abc import Mapping, Sequence
from typing import Any

from ruamel.yaml import YAML

from forseti_dist.base.console import printable

_REST = """\
  # More that a table can be told:
  #   categories: [region_code]         numbers that are codes
  #   where: {{year: {{at_least: 2020}}}}   rows to keep
  #   groups: {{age: [25, 60], race: {{other: [Asian, Native]}}}}

# Or {{folds: 5}}, or {{test_file: test.csv}}. With `group: person_id`, one person's rows stay together.
split: {{test_size: 0.3}}
repetitions: {repetitions}

# `forseti list` shows every kind with its parameters. A list is a sweep: theta: [0.3, 0.5, 0.7].
models:
  nb: {{kind: naive_bayes}}
  fair_bn: {{kind: fair_bn}}
  forest: {{kind: fair_forest, theta: 0}}
  fair_forest: {{kind: fair_forest, theta: 0.5}}
  # boosting: {{kind: sklearn.ensemble.HistGradientBoostingClassifier}}

# The metric by which each model is judged fair or only trivial. sp is the largest gap in positive rate.
fairness: sp
# Each is compared with the most accurate model that makes no attempt at fairness, unless you name one.
# reference: nb

# Without hypotheses, all pairs of models are tested.
# hypotheses:
#   - {{metric: sp, better: fair_bn, than: nb}}
"""


def job_text(
    schema: str,
    profile: Sequence[str],
    data: Mapping[str, Any],
    remarks: Mapping[str, str],
    dropped: Mapping[str, str],
    repetitions: int,
) -> str:
    """`remarks` go beside keys of `data`, and `dropped` says why each column is left out."""
    lines = [f"# yaml-language-server: $schema=./{schema}"]
    lines += [*(f"# {printable(line)}".rstrip() for line in profile), "", "data:"]
    for key, value in data.items():
        lines.append(f"  {key}: {_inline(value)}" + (f"  # {printable(remarks[key])}" if remarks.get(key) else ""))
    lines.append("  drop:" if dropped else "  drop: []")
    lines += [f"    - {_inline(name)}" + f"  # {printable(why)}" * bool(why) for name, why in dropped.items()]
    return "\n".join(lines) + "\n" + _REST.format(repetitions=repetitions)


def _inline(value: Any) -> str:
    writer, text = YAML(typ="safe", pure=True), io.StringIO()
    writer.default_flow_style, writer.width, writer.version = True, 2**30, (1, 1)  # 1.1 quotes a yes
    writer.dump([value, 0], text)  # inside a list, where more needs quoting
    written = text.getvalue().partition("--- [")[2].removesuffix(", 0]\n")
    if isinstance(value, dict) and not written.startswith("{"):  # in a list, one pair goes without braces
        written = f"{{{written}}}"
    return written if written.isprintable() else json.dumps(value, default=str)
