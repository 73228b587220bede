"""The job's schema as a file beside it, where an editor finds it without set-up or network."""

from itertools import count
from pathlib import Path

from forseti_dist.job.editors import schema_text


def place_schema(folder: Path) -> Path:
    """Jobs in one folder share it. A file with other content, such as another version's, is left as it is."""
    content = schema_text().encode()
    for copy in count(1):
        path = folder / f"forseti{f'-{copy}' * (copy > 1)}.schema.json"
        try:
            with path.open("xb") as file:
                file.write(content)
            break
        except FileExistsError:
            if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
                break
    return path
