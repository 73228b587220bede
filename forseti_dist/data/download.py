"""Finding a public data file: in the user's folder, or by one checked download."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

from forseti_dist.base.errors import InputError

FOLDER_VARIABLE = "FORSETI_DATA"
_TIMEOUT_SECONDS = 20


class RemoteFile(NamedTuple):
    name: str
    url: str
    sha256: str


def data_folder() -> Path:
    if chosen := os.environ.get(FOLDER_VARIABLE):
        return Path(chosen).expanduser().resolve()
    import pooch

    return Path(pooch.os_cache("forseti-dist"))


def fetch(files: tuple[RemoteFile, ...]) -> list[Path]:
    """The files' paths. One that is already in the folder is used as it is."""
    folder = data_folder()
    absent = [file for file in files if not (folder / file.name).exists()]
    for index, file in enumerate(absent):
        try:
            _download(file, folder)
        except (OSError, ValueError) as error:
            raise InputError(_advice(absent[index:], folder, error)) from error
    return [folder / file.name for file in files]


def _download(file: RemoteFile, folder: Path) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    print(f"Downloading {file.name} to {folder}", file=sys.stderr)
    downloader = pooch.HTTPDownloader(progressbar=True, timeout=_TIMEOUT_SECONDS)
    pooch.retrieve(file.url, f"sha256:{file.sha256}", file.name, folder, downloader=downloader)


def _advice(absent: list[RemoteFile], folder: Path, error: Exception) -> str:
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        cause = f"the server answered {error.response.status_code}"
    elif isinstance(error, requests.RequestException):
        cause = "the server could not be reached, or broke off"
    elif isinstance(error, ValueError):
        cause = "what arrived has the wrong checksum, and was thrown away"
    else:
        cause = str(error)
    wanted = "".join(f"\n  {file.url}\n    as {folder / file.name}" for file in absent)
    return (
        f"could not download {absent[0].name}: {cause}. Save{wanted}\n"
        f"or set {FOLDER_VARIABLE} to a folder that holds {' and '.join(file.name for file in absent)}."
    )
