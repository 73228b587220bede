"""From a new installation to a second run, each in a new environment outside the checkout. It needs uv and git.

python benchmarks/install.py      the wheel is of the files as they are, and the URL of the last commit
"""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PYTHON = (ROOT / ".python-version").read_text("utf-8").strip()
ROUNDS = 5
MISTAKEN_JOB = "data: {synthetic: {}}\nmodels: {forest: {kind: fair_forest, theta: 2}}\n"
UNSET = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX", "NUMBA_CACHE_DIR")
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in UNSET}


def seconds(*command: str | Path, folder: Path, exit_code: int = 0, says: bytes = b"") -> float:
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True)
    if done.returncode != exit_code or says not in done.stderr:
        raise SystemExit(f"{command} ended with {done.returncode}:\n{done.stderr.decode(errors='replace')}")
    return time.perf_counter() - started


def against(measured: float, target: float) -> str:
    return f"{measured:.2f} s{'' if measured <= target else ', **missed**'}"


def measure(name: str, *source: str | Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        seconds("uv", "venv", "--python", PYTHON, "venv", folder=folder)
        seconds("uv", "pip", "install", "--python", "venv", *source, folder=folder)
        forseti = folder / "venv" / ("Scripts" if os.name == "nt" else "bin") / "forseti"
        first = seconds(forseti, "run", "--out", "first", folder=folder, says=b"Compiling")
        second = seconds(forseti, "run", "--out", "second", folder=folder)
        (folder / "mistaken.yaml").write_text(MISTAKEN_JOB, encoding="utf-8")
        helps, errors = (
            statistics.median(seconds(forseti, *arguments, folder=folder, exit_code=code) for _ in range(ROUNDS))
            for arguments, code in ((["--help"], 0), (["run", "mistaken.yaml"], 2))
        )
    cells = f"{first:.1f} s", f"{second:.1f} s", against(first - second, 15), against(helps, 0.3), against(errors, 2)
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    print("| installed from | first run | second | more (target 15 s) | `--help` (0.3 s) | a job's error (2 s) |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as built:
        seconds("uv", "build", "--out-dir", built, folder=ROOT)
        measure("the wheel, without bytecode, as uv leaves it", *Path(built).glob("*.whl"))
    measure("a git URL, with bytecode, as pip leaves it", "--compile-bytecode", f"git+{ROOT.as_uri()}")
