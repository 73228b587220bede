from forseti_dist.job.document import JobDocument
from forseti_dist.job.plan import plan
from forseti_dist.job.schema import Job

ROLES = {"label": "approved", "positive": "yes", "sensitive": "sex"}


def job_for(table, split=None, **data):
    source = {"frame": table} if hasattr(table, "columns") else {"path": str(table)}
    given = {key: value for key, value in (ROLES | data).items() if value is not None}
    return {"data": source | given, "split": split or {}, "repetitions": 12, "models": {"nb": {"kind": "naive_bayes"}}}


def planned(table, split=None, **data):
    """What a study would record about the table, and what it would run on."""
    manifest, (found,) = plan(JobDocument.read(job_for(table, split, **data)).validate(Job))
    return manifest.datasets[0], found


def columns_of(table, **data):
    found = planned(table, **data)[1].rows.table
    return {column.name: column for column in (*found.features, *found.sensitive)}
