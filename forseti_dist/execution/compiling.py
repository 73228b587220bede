"""A first run's compiling, shared among the cores. Left to themselves, workers would all queue for the same kernel."""

import subprocess
import sys
from collections.abc import Collection
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path

from filelock import FileLock, Timeout

from forseti_dist.base.kernel_cache import PACKAGE, announce_compiling, folder_for
from forseti_dist.base.threads import cores
from forseti_dist.scheduler.pools import child_environment

_DONE = "done"


def compile_ahead(with_explanations: bool, slow_imports: Collection[str] = ()) -> None:
    """All kernels but those that only other models than the job's name in their `slow_imports`.

    It only saves time: a kernel that is left out, or fails here, compiles where it is first imported.
    """
    from forseti_dist.models.kinds import KINDS  # which the compiling processes do without

    unneeded = {name for kind in KINDS.values() for name in kind.slow_imports} - set(slow_imports)
    wanted = (source for source in kernel_sources(with_explanations) if _module_of(source) not in unneeded)
    sources = [source for source in wanted if not (folder_for(source) / _DONE).exists()]
    if not sources:
        return
    announce_compiling()
    command = [sys.executable, "-P", "-m", __name__, *map(str, sources)]
    with ExitStack() as running:
        helpers = []
        for _ in range(min(cores(), len(sources))):
            helpers.append(subprocess.Popen(command, env=child_environment(), stderr=subprocess.DEVNULL))
            running.enter_context(helpers[-1])
            running.callback(helpers[-1].kill)
        for helper in helpers:
            helper.wait()


def kernel_sources(with_explanations: bool) -> list[Path]:
    """The files that hold kernels. The longest come first, so that the helpers finish together."""
    wanted = (path for path in PACKAGE.rglob("*.py") if with_explanations or PACKAGE / "explain" not in path.parents)
    return sorted(
        (path for path in wanted if b"\n@kernel(" in path.read_bytes()), key=lambda path: -path.stat().st_size
    )


def _module_of(source: Path) -> str:
    return ".".join(source.relative_to(PACKAGE.parent).with_suffix("").parts)


def _compile_unless_taken(source: Path) -> None:
    folder = folder_for(source)
    with suppress(Timeout), FileLock(folder / "taken.lock", timeout=0):
        if not (folder / _DONE).exists():
            import_module(_module_of(source))
            (folder / _DONE).touch()


if __name__ == "__main__":
    for name in sys.argv[1:]:
        _compile_unless_taken(Path(name))
