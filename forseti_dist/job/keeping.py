"""Under which names, and with which columns, a job's predictions are kept."""

from forseti_dist.job.manifest import Manifest
from forseti_dist.store.predictions import GROUP, Layout


def layout_of(manifest: Manifest) -> Layout:
    """All files get all datasets' columns, so that any reader takes the folder as one table."""
    names, columns = dict[str, tuple[str, str, str]](), dict[str, str]()
    for dataset in manifest.datasets:
        for arm in (arm for arm in manifest.arms if arm.label in dataset.keys):
            key = dataset.predictions_key_of(dataset.keys[arm.label])
            names.setdefault(key, (dataset.name, arm.model, arm.setting))
        for name, kind in (dataset.row_columns | dict.fromkeys(dataset.sensitive, GROUP)).items():
            columns[name] = kind if columns.get(name, kind) == kind else "string"
    return Layout(names, columns)
