"""What `forseti list` shows."""

from inspect import getdoc

from rich.console import Console

from forseti_dist.base.console import print_table
from forseti_dist.base.spec import Spec
from forseti_dist.data.public import DATASETS
from forseti_dist.data.synthetic import Synthetic
from forseti_dist.job.document import JobDocument, shipped_jobs
from forseti_dist.job.editors.fields import as_yaml, default_of, meaning_of
from forseti_dist.metrics.definitions import INDIVIDUAL, INTERSECTIONAL, PER_ATTRIBUTE, PERFORMANCE, WORST_ATTRIBUTE
from forseti_dist.models.external.learner import Options
from forseti_dist.models.kinds import KINDS


def print_catalogue(out: Console) -> None:
    out.print("Jobs", style="bold")
    jobs = [[name, JobDocument.read(path).content["description"]] for name, path in shipped_jobs().items()]
    print_table(out, ["name", "what it runs"], jobs)

    out.print("Datasets", style="bold")
    datasets = [
        [
            name,
            f"{data.rows:,}",
            "{label} = {positive}".format(**data.recipe),
            ", ".join(data.recipe["sensitive"]),
            data.credit,
        ]
        for name, data in DATASETS.items()
    ]
    print_table(out, ["name", "rows", "favourable", "sensitive", "source"], datasets)
    _print_settings(out, "synthetic", Synthetic)

    out.print("Models", style="bold")
    for kind, settings in KINDS.items():
        _print_settings(out, kind, settings)
    _print_settings(out, "an import path", Options)

    out.print("Metrics (A is a sensitive attribute, in lower case)", style="bold")
    metrics = PERFORMANCE | INTERSECTIONAL | {f"{family}_A": metric for family, metric in PER_ATTRIBUTE.items()}
    rows = [[name, metric.better or "", metric.meaning] for name, metric in metrics.items()]
    rows += [[family, "lower", f"the largest {family}_A"] for family in WORST_ATTRIBUTE]
    rows += [[name, metric.better or "", metric.meaning] for name, metric in INDIVIDUAL.items()]
    print_table(out, ["name", "better", "meaning"], rows)


def _print_settings(out: Console, name: str, settings: type[Spec]) -> None:
    out.print(f"{name}: {getdoc(settings)}")
    rows = [[key, as_yaml(default_of(settings, key)), meaning_of(settings, key)] for key in settings.model_fields]
    if rows:
        print_table(out, ["parameter", "default", "meaning"], rows)
    else:
        out.print()
