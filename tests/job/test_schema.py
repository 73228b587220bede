"""The job's JSON Schema: it passes what the product takes, and flags what people get wrong."""

import json
import re
from itertools import product
from pathlib import Path

import key_reference
import manual
import pytest
from jsonschema import Draft7Validator
from pydantic import ValidationError

from forseti_dist.job.comparison import Comparison
from forseti_dist.job.document import parse_yaml, shipped_jobs
from forseti_dist.job.editors import job_schema
from forseti_dist.job.functions import FunctionJob
from forseti_dist.job.schema import Job
from forseti_dist.models.kinds import KINDS

SCHEMA = job_schema()
CHECKER = Draft7Validator(SCHEMA)
LEAST = "data: {synthetic: {}}\nmodels: {a: {kind: tan}, b: {kind: coin}}\n"
JOBS = {
    **{name: path.read_text("utf-8") for name, path in shipped_jobs().items()},
    **manual.jobs(),
    "resolved": (manual.ROOT / "tests/studies/format-1/resolved-job.yaml").read_text("utf-8"),
}
VALUES = parse_yaml(
    """[null, true, No, 0, 1, 12, 12.0, 0.5, -1, " 1_2 ", "12.0", ".5e-1", "", a, sex, sqrt, accuracy, adult, lower,
    2024-01-31T10:00:00, [], {}, [a], [2, 12], ["0.1", 0.5], [true, no], [null, 2], [[accuracy, sp]], [tan, logistic],
    {uniform: [0.1, 0.5]}, {integers: [0, 3]}, {above: 1}, {x: [a, 1]}, {x: 2}, {x: [1, null]}, {x: up},
    {x: {other: [a]}}, [{below: 1}, 2], {x: {y: [{below: 1}, {above: 2}]}}, {x: [{above: 1}]},
    {sp: {at_most: 2024-01-31}}, {kind: tan, bins: [2, 3]}, [{kind: tan}, {kind: logistic}],
    {rows: [20, 30]}, [{rows: 20}, {rows: 30}]]""",
    "values",
)


def as_json(content):
    """As an editor reads it: YAML 1.2 has no dates."""
    return json.loads(json.dumps(content, default=str))


def flagged(text):
    return [error.message for error in CHECKER.iter_errors(as_json(parse_yaml(text, "job")))]


def described_keys(schema):
    if isinstance(schema, dict):
        if schema.get("additionalProperties") is False:
            yield from ((key, form, key in schema.get("required", ())) for key, form in schema["properties"].items())
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else ():
        yield from described_keys(part)


def test_the_command_prints_a_valid_schema(forseti):
    assert json.loads(forseti("schema").stdout) == SCHEMA
    Draft7Validator.check_schema(SCHEMA)


def test_every_key_has_a_description_and_a_default():
    for key, form, is_required in described_keys(SCHEMA):
        assert len(form["description"]) > 1, key
        assert is_required or "default" in form or key in ("kind", "uniform", "log_uniform", "integers"), key


@pytest.mark.parametrize("name", JOBS)
def test_shipped_and_documented_jobs_pass(name):
    assert not flagged(JOBS[name])


@pytest.mark.parametrize(
    "mistake",
    [
        "repetitons: 5",
        "repetitions: many",
        "repetitions: 2.5",
        "repetitions: [2, 3]",
        "repetitions: 0",
        "design: resplits",
        "split: {test_size: 30}",
        "split: {fold: 5}",
        "data: {dataset: adlut}",
        "data: [{path: t.csv, lable: y}]",
        "data: {synthetic: {row: 100}}",
        "data: {synthetic: {informative: maybe}}",
        "data: {dataset: adult, where: {age: {over: 25}}}",
        "data: {dataset: adult, where: {age: {above: old}}}",
        "data: {dataset: adult, groups: {age: [young, old]}}",
        "models: [tan]",
        "models: {a: tan}",
        "models: {a: {bins: 3}}",
        "models: {a: {kind: fair_forrest}}",
        "models: {a: {kind: fair_forest, thetta: 0.5}}",
        "models: {a: {kind: naive_bayes, theta: 0.5}}",
        "models: {a: {kind: fair_forest, theta: high}}",
        "models: {a: {kind: fair_forest, theta: [0.5, 2]}}",
        "models: {a: {kind: fair_forest, theta: []}}",
        "models: {a: {kind: fair_forest, theta: {unifrom: [0, 1]}, budget: 2}}",
        "models: {a: {kind: fair_forest, theta: {uniform: [0]}, budget: 2}}",
        "models: {a: {kind: fair_forest, max_features: root}}",
        "models: {a: {kind: fair_bn, target: fare}}",
        "models: {a: {kind: group_threshold, base: {kind: tan, bin: 3}}}",
        "models: {a: {kind: tan}, b: {select: a, maximise: accuracy}}",
        "hypotheses: [{metric: sp, better: a}]",
        "hypotheses: {metric: sp, better: a, than: b}",
        "fronts: [accuracy, sp]",
        "explain: {importances: {}}",
        "explain: {recourse: {directions: {x1: higher}}}",
    ],
)
def test_a_typical_mistake_is_flagged_by_both(mistake):
    job = as_json({**parse_yaml(LEAST, "job"), **parse_yaml(mistake, "job")})
    assert not CHECKER.is_valid(job)
    with pytest.raises(ValidationError):
        Job.model_validate(job)


def places():
    """Each section's settings, a job that has it, and the way there."""
    table = {"path": "t.csv", "label": "y", "sensitive": "sex", "positive": {"at_least": 0}, "split": {}}
    job = {
        "data": table,
        "models": {"a": {"kind": "tan"}, "b": {"select": "a"}, "sex": {"kind": "coin"}},
        "hypotheses": [{"metric": "sp", "better": "b", "than": "a"}],
    }
    ways = [
        (),
        ("data",),
        ("data", "positive"),
        ("data", "synthetic"),
        ("data", "split"),
        ("metrics", "own"),
        ("models", "b"),
    ]
    ways += [
        ("hypotheses", 0),
        ("explain",),
        *(("explain", part) for part in key_reference.Explain.model_fields),
        (),
        (),
    ]
    for spec, way in zip(key_reference.SECTIONS.values(), ways, strict=True):
        more = {"data": {"synthetic": {}}} if "synthetic" in way else {}
        more |= {"explain": {part: {} for part in way[1:]}} if "explain" in way else {}
        more |= {"metrics": {"own": {"kind": "statistics.fmean"}}} if "metrics" in way else {}
        others = {Comparison: {"design": "fixed"}, FunctionJob: {"models": {"a": {"function": "statistics.fmean"}}}}
        yield spec.model_fields, others.get(spec, job | more), way
    for kind, spec in KINDS.items():
        yield spec.model_fields, {"data": table, "models": {"a": {"kind": kind}}}, ("models", "a")
    yield {"kind": None}, {"data": table, "models": {"a": {}}}, ("models", "a")


def test_no_value_that_the_product_takes_is_flagged():
    taken, seen = 0, set()
    for fields, start, way in places():
        keys = [key for key, field in fields.items() if (key, repr(field)) not in seen]
        seen |= {(key, repr(field)) for key, field in fields.items()}
        for key, value in product(keys, as_json(VALUES)):
            job = node = as_json(start)
            for step in way:
                node = node[step]
            node[key] = value
            if re.search("uniform|integers", str(value)) and way:
                (job["data"] if way[0] == "data" else node)["budget"] = 2
            try:
                (Comparison if "design" in job else Job).model_validate(job)
            except ValidationError:
                continue
            taken += 1
            assert CHECKER.is_valid(job), (*way, key, value)
    assert taken > 500


def test_an_import_path_takes_any_parameters():
    assert not flagged("data: {dataset: adult}\nmodels: {a: {kind: my.Own, C: [1, 2], encode: onehot, x: {y: 1}}}")


def test_init_writes_a_job_that_names_its_schema_and_passes(loans, forseti):
    loans.to_csv("loans.csv", index=False)
    Path("jobs").mkdir()
    Path("jobs/forseti.schema.json").write_text("mine")
    for job in (Path("jobs/a.yaml"), Path("jobs/b.yaml")):
        assert forseti("init", "loans.csv", "--out", str(job)).exit_code == 0
        text = job.read_text("utf-8")
        assert text.startswith("# yaml-language-server: $schema=./forseti-2.schema.json\n")
        assert not flagged(text)
    assert json.loads(Path("jobs/forseti-2.schema.json").read_text()) == SCHEMA
    assert Path("jobs/forseti.schema.json").read_text() == "mine"
    assert len(list(Path("jobs").iterdir())) == 4


def test_the_key_reference_is_current():
    assert key_reference.PAGE.read_text("utf-8") == key_reference.current_page(), "run python tools/key_reference.py"
