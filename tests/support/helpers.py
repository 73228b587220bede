import forseti_dist


def run_here(job, out, **overrides):
    return forseti_dist.run(job, out, workers=0, overrides=overrides, progress=False, report=False)


def untimed(results):
    return results.loc[:, ~results.columns.str.endswith("_seconds")]
