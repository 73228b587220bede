from pathlib import Path

import pytest

from forseti_dist import InputError
from forseti_dist.job.document import JobDocument, shipped_jobs
from forseti_dist.job.schema import Job

TEXT = """\
data:
  dataset: adult
  sensitive: [sex, race]
repetitions: 3
models:
  nb: {kind: naive_bayes}
  forest_0.5:
    kind: fair_forest
    theta: 0.5
hypotheses:
  - {metric: parity_sex, better: forest_0.5, than: nb, alpha: 1e-2}
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(text=TEXT, overrides=None):
        (tmp_path / "job.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return JobDocument.read("job.yaml", overrides).validate(Job)

    return read


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("repetitions", "repetitons", ":4: repetitons: unknown key 'repetitons'. Did you mean 'repetitions'?"),
        ("theta", "thetta", ":9: models.forest_0.5.thetta: unknown key 'thetta'. Did you mean 'theta'?"),
        (
            "fair_forest",
            "fair_forrest",
            ":8: models.forest_0.5.kind: unknown model kind 'fair_forrest'. Did you mean 'fair_forest'?",
        ),
        ("than: nb", "than: nbb", ":11: hypotheses.0.than: unknown model 'nbb'. Did you mean 'nb'?"),
        (
            "parity_sex",
            "parity_Sex",
            ":11: hypotheses.0.metric: unknown metric 'parity_Sex'. Did you mean 'parity_sex'?",
        ),
        ("adult", "Adult", ":2: data.dataset: unknown dataset 'Adult'. Did you mean 'adult'?"),
        (
            "naive_bayes",
            "naive_bayes, binning: unifrom",
            ":6: models.nb.binning: unknown choice 'unifrom'. Did you mean 'uniform'?",
        ),
        ("theta: 0.5", "theta: 1.5", ":9: models.forest_0.5.theta: should be less than or equal to 1, not 1.5"),
        ("theta: 0.5", "theta: -0.1", ":9: models.forest_0.5.theta: should be greater than or equal to 0"),
        ("theta: 0.5", "theta: .nan", ":9: models.forest_0.5.theta: should be a finite number"),
        ("theta: 0.5", "theta: true", ":9: models.forest_0.5.theta: should be a number, not true"),
        ("theta: 0.5", "theta: 0,5", ":9: models.forest_0.5.theta: should be a number, not '0,5'"),
        ("repetitions: 3", "repetitions: 2.5", ":4: repetitions: should be a whole number"),
        ("repetitions: 3", "repetitions: 1000000000", ":4: repetitions: makes 2,000,000,000 trials"),
        ("kind: naive_bayes", "bins: 3", ":6: models.nb: needs a `kind`"),
        ("kind: naive_bayes", "kind: [[naive_bayes]]", ":6: models.nb.kind: unknown model kind"),
        ("race]", "sex]", ":3: data.sensitive.1: 'sex' is listed twice"),
        ("race]", "race]\n  features: [age, sex]", ":4: data.features.1: 'sex' is sensitive"),
        ("race]", "race]\n  features: [income]", ":4: data.features.0: 'income' is the label"),
        ("  dataset: adult\n", "", ":1: data: needs exactly one of"),
        ("parity_sex", "positive_rate", ":11: hypotheses.0: add `direction"),
        ("better: forest_0.5", "better: nb", ":11: hypotheses.0.than: compares 'nb' with itself"),
        ("than: nb, ", "", ":11: hypotheses.0.than: is required"),
        ("  forest_0.5:", "  nb:", ':7: not valid YAML: found duplicate key "nb"'),
        ("  dataset", "\tdataset", ":2: not valid YAML"),
        (TEXT, "", ": a job is a mapping"),
    ],
)
def test_a_mistake_is_named_with_its_place(read, old, new, message):
    with pytest.raises(InputError) as raised:
        read(TEXT.replace(old, new))
    assert str(raised.value).startswith(f"job.yaml{message}")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_job_saved_on_windows_reads_the_same(read, encoding):
    text = TEXT.replace("nb", "naïve")
    assert read(text.replace("\n", "\r\n").encode(encoding)) == read(text)
    assert "naïve" in read(text).models


def test_overrides_reach_any_place_and_only_that(read):
    shared = TEXT.replace("nb: {kind: naive_bayes}", "nb: &nb {kind: naive_bayes}\n  twin: *nb")
    changes = {"models.forest_0.5.theta": 0.7, "models.nb.bins": 3, "hypotheses.0.alpha": 0.2, "split.test_size": 0.4}
    job = read(shared, changes)
    models = {arm.model: arm.learner for arm in job.arms}
    assert (models["forest_0.5"].theta, job.hypotheses[0].alpha, job.split.test_size) == (0.7, 0.2, 0.4)
    assert (models["nb"].bins, models["twin"].bins) == (3, 5)


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("models.forest_0.5.theta", "--set models.forest_0.5.theta: should be less than or equal to 1"),
        ("models.nbb.bins", "unknown model 'nbb'. Did you mean 'nb'"),
        ("sed", "--set sed: unknown key 'sed'. Did you mean 'seed'"),
        ("hypotheses.4.alpha", "no position in a list of 1"),
        ("repetitions.x", "single value"),
    ],
)
def test_a_mistake_in_an_override_is_laid_to_it(read, key, message):
    with pytest.raises(InputError, match=message):
        read(TEXT, {key: 3})


def test_runaway_yaml_is_refused(read):
    bomb = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 15))
    for text in (bomb, "a: " + "[" * 5000 + "]" * 5000, "#" * 2**21):
        with pytest.raises(InputError, match=r"100,000 values|not valid YAML|larger than the limit"):
            read(text)


def test_a_job_is_found_by_name():
    assert set(shipped_jobs()) >= {"synthetic", "synthetic-non-informative", "adult", "compas"}
    with pytest.raises(InputError, match="Did you mean 'synthetic'"):
        JobDocument.read("sinthetic")


@pytest.mark.parametrize("name", shipped_jobs())
def test_a_resolved_job_resolves_to_itself(name):
    resolved = JobDocument.read(name).validate(Job).resolved()
    assert JobDocument.read(resolved | {"code": shipped_jobs()[name].parent}).validate(Job).resolved() == resolved


def test_a_job_may_have_no_break_spaces_and_an_empty_description(forseti):
    text = "description:\ndata:\n  name: my~data\n  synthetic: {rows: 50}\nrepetitions: 2 # few\n"
    text += "models: {a: {kind: coin}}\n"
    Path("job.yaml").write_text(text.replace(" ", "\xa0").replace("~", "\xa0"), "utf-8")
    job = JobDocument.read("job.yaml").validate(Job)
    assert (job.description, job.repetitions, job.variants[0][1].title) == ("", 2, "my\xa0data")
    assert forseti("run", "job.yaml", "--workers", "0").exit_code == 0
    assert "seed: has no value" in forseti("run", "job.yaml", "--set", "seed=null").output


@pytest.mark.parametrize(
    ("text", "cause"), [("data:\n\tdataset: adult", ":2: .*not a tab"), ("```yaml\n", "backticks"), ("", "is empty")]
)
def test_what_an_editor_left_in_a_job_is_named(tmp_path, text, cause):
    (tmp_path / "job.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        JobDocument.read(tmp_path / "job.yaml")
