"""The package travels with a job, but its dependencies do not."""

import shlex
import sys
from importlib import metadata

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

_OURS = "forseti-dist"


def record() -> dict[str, str]:
    """The package comes as plain files. Beside it, this file tells its version and what it needs."""
    ours = metadata.metadata(_OURS)
    fields = ("Metadata-Version", "Name", "Version", "Requires-Python", "Requires-Dist")
    text = "".join(f"{field}: {value}\n" for field in fields for value in ours.get_all(field, ()))
    return {f"forseti_dist-{ours['Version']}.dist-info/METADATA": text}


def what_is_lacking() -> str | None:
    """In this Python, with the command that mends it."""
    python = ".".join(map(str, sys.version_info[:3]))
    if python not in SpecifierSet(wanted := metadata.metadata(_OURS)["Requires-Python"]):
        return f"the cluster's {sys.executable} is Python {python}, and this needs {wanted}."
    needs = (Requirement(line) for line in metadata.requires(_OURS) or ())
    unmet = [need for need in needs if (not need.marker or need.marker.evaluate({"extra": ""})) and not _is_met(need)]
    if not unmet:
        return None
    command = shlex.join([sys.executable, "-m", "pip", "install", *map(str, unmet)])
    return f"the cluster lacks libraries, or has unsuitable versions. On every node, run: {command}"


def _is_met(need: Requirement) -> bool:
    try:
        return need.specifier.contains(metadata.version(need.name), prereleases=True)
    except metadata.PackageNotFoundError:
        return False
