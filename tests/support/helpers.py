import forseti_dist

# For the job that `init` writes, whose boosting takes a second for each repetition of even a tiny table.
FEW_TREES = (
    *("--set", "models.boosting.n_estimators=10"),
    *("--set", "models.fair_boosting.base.n_estimators=10"),
    *("--set", "models.fair_boosting.group_model={kind: logistic}"),
    *("--set", "models.fair_boosting.tolerance=[0.05, 1]"),
    *("--set", "models.fair_forest.theta=0.5"),
)


def run_here(job, out, **overrides):
    return forseti_dist.run(job, out, workers=0, overrides=overrides, progress=False, report=False)


def untimed(results):
    return results.loc[:, ~results.columns.str.endswith("_seconds")]
