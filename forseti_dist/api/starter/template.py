"""The text of a first job."""

import io
import json
from collections.abc import Mapping, Sequence
from typing import Any

from ruamel.yaml import YAML

from forseti_dist.base.console import printable
from forseti_dist.data.table import Column, Table, intersect
from forseti_dist.metrics.definitions import attribute_metric

_REST = """\
  # More that a table can be told:
  #   categories: [region_code]         numbers that are codes
  #   where: {{year: {{at_least: 2020}}}}   rows to keep
  #   groups: {{age: [25, 60], race: {{other: [Asian, Native]}}}}

# Or {{folds: 5}}, or {{test_file: test.csv}}. With `group: person_id`, one person's rows stay together.
split: {{test_size: 0.3}}
repetitions: {repetitions}

# `forseti list` shows every kind with its parameters. A list is a sweep, and a swept model is a front.
models:
  boosting: {{kind: boosting}}
  logistic: {{kind: logistic}}
{rule}  fair_forest: {{kind: fair_forest, theta: [0, 0.3, 0.5, 0.7]}}
  fair_bn: {{kind: fair_bn}}  # reads the groups when it decides

# The metric by which each model is judged fair or only trivial. sp is the largest gap in positive rate.
fairness: {fairness}
# Each is compared with the most accurate model that makes no attempt at fairness, unless you name one.
# reference: boosting

# Without hypotheses, pairs of models and of their fronts are tested.
# hypotheses:
#   - {{metric: sp, better: fair_bn, than: boosting}}
#   - {{metric: accuracy, front: sp, better: fair_forest, than: fair_bn}}
"""
_RULE = """\
  # Boosting's decisions, moved until the groups' rates agree. It needs the groups only to fit.
  fair_boosting:
    kind: group_threshold
    base: {kind: boosting}
    use_sensitive: false
    tolerance: [0, 0.02, 0.05, 0.1, 0.2, 1]
    folds: 2
"""
_MOST_CELLS_OF_A_SMALL_TABLE = 200_000
_MOST_INTERSECTIONS = 20  # each takes a model of its own


def job_text(
    schema: str,
    profile: Sequence[str],
    data: Mapping[str, Any],
    remarks: Mapping[str, str],
    dropped: Mapping[str, str],
    rows: Table,
) -> str:
    """`remarks` go beside keys of `data`, and `dropped` says why each column is left out."""
    lines = [f"# yaml-language-server: $schema=./{schema}"]
    lines += [*(f"# {printable(line)}".rstrip() for line in profile), "", "data:"]
    for key, value in data.items():
        lines.append(f"  {key}: {_inline(value)}" + (f"  # {printable(remarks[key])}" if remarks.get(key) else ""))
    lines.append("  drop:" if dropped else "  drop: []")
    lines += [f"    - {_inline(name)}" + f"  # {printable(why)}" * bool(why) for name, why in dropped.items()]
    repetitions = 20 if len(rows.label) * len(rows.features) <= _MOST_CELLS_OF_A_SMALL_TABLE else 10
    rule, fairness = _rule_and_fairness(rows)
    return "\n".join(lines) + "\n" + _REST.format(repetitions=repetitions, rule=rule, fairness=_inline(fairness))


def _rule_and_fairness(rows: Table) -> tuple[str, str]:
    """Where the intersections are many, the rule takes the first attribute that it can."""
    if (intersections := _groups_in(rows, rows.sensitive)) <= _MOST_INTERSECTIONS:
        return _RULE, "sp"
    from forseti_dist.models.thresholds.search import MOST_GROUPS  # slow, since it loads SciPy

    for column in (column for column in rows.sensitive if _groups_in(rows, [column]) <= MOST_GROUPS):
        line = f"    attribute: {_inline(column.name)}  # null would take all {intersections:,} groups\n"
        return _RULE + line * (len(rows.sensitive) > 1), attribute_metric("sp", column.name)
    return "", "sp"


def _groups_in(rows: Table, attributes: Sequence[Column]) -> int:
    return len(intersect(attributes, len(rows.label))[1])


def _inline(value: Any) -> str:
    writer, text = YAML(typ="safe", pure=True), io.StringIO()
    writer.default_flow_style, writer.width, writer.version = True, 2**30, (1, 1)  # 1.1 quotes a yes
    writer.dump([value, 0], text)  # inside a list, where more needs quoting
    written = text.getvalue().partition("--- [")[2].removesuffix(", 0]\n")
    if isinstance(value, dict) and not written.startswith("{"):  # in a list, one pair goes without braces
        written = f"{{{written}}}"
    return written if written.isprintable() else json.dumps(value, default=str)
