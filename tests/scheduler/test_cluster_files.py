"""The cluster file and the examples, as far as they can be checked without a cloud."""

import shlex
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path

import pytest
import typer
from ruamel.yaml import YAML

from forseti_dist.cli import app
from forseti_dist.job.document import shipped_jobs

ROOT = Path(__file__).parents[2]


def read(name):
    return YAML(typ="safe").load(ROOT / name)


def test_the_cluster_file_fits_rays_schema_and_is_closed():
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = prepare_config(read("cluster.yaml"))  # with Ray's defaults filled in
    validate_config(config)
    head, spot = (config["available_node_types"][name] for name in ("head", "spot"))
    assert config["auth_mode"] == "token"
    assert "InstanceMarketOptions" not in head["node_config"]
    assert spot["node_config"]["InstanceMarketOptions"]["MarketType"] == "spot"
    assert spot["min_workers"] == 0 < spot["max_workers"]
    assert "--dashboard-host=127.0.0.1" in config["head_start_ray_commands"][-1]
    for unwanted in ("0.0.0.0", "security_group", "SecurityGroup", "ray-wheels/latest"):
        assert unwanted not in str(config)
    assert all((ROOT / source).is_file() for source in config["file_mounts"].values())


def test_the_ray_job_runs_a_real_command_on_our_ray_with_a_token():
    spec = read("docs/examples/rayjob.yaml")["spec"]
    _, command, *arguments = shlex.split(spec["entrypoint"])
    given = typer.main.get_command(app).commands[command].make_context(command, arguments).params
    assert given["job"] in shipped_jobs()
    assert spec["rayClusterSpec"]["authOptions"] == {"mode": "token"}
    assert spec["rayClusterSpec"]["rayVersion"].split(".")[:2] == version("ray").split(".")[:2]


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_the_slurm_script_parses():
    assert subprocess.run(["bash", "-n", ROOT / "docs/examples/slurm.sh"]).returncode == 0
