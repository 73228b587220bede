"""The job file as a JSON Schema for editors. It may pass a job that a run refuses, but never the reverse."""

import json

from forseti_dist.job.comparison import Comparison
from forseti_dist.job.editors.fields import section
from forseti_dist.job.editors.forms import Schema
from forseti_dist.job.editors.models import definitions
from forseti_dist.job.functions import FUNCTION, FunctionJob
from forseti_dist.job.schema import Job

_CALLS_A_FUNCTION = {"not": {"additionalProperties": {"not": {"type": "object", "required": [FUNCTION]}}}}


def job_schema() -> Schema:
    """In draft 7, which is the newest that all common editors know."""
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "if": {"required": ["design"], "properties": {"data": False, "models": False}},
        "then": section(Comparison),
        "else": {
            "if": {"required": ["models"], "properties": {"data": False, "models": _CALLS_A_FUNCTION}},
            "then": section(FunctionJob),
            "else": section(Job),
        },
        "definitions": definitions(),
    }


def schema_text() -> str:
    return json.dumps(job_schema(), indent=1) + "\n"
