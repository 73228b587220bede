"""Which format a file has, and which files make up a table."""

import re
from pathlib import Path

from forseti_dist.base.errors import InputError

_HEAD = 200
_READ = "CSV, Parquet, Arrow, JSON, Excel, OpenDocument, ARFF, Stata, SPSS and SAS"
_PARQUET = rb"PAR1\x15"
# Each with its extensions, and the bytes that it starts with.
_FORMATS = {
    "Parquet": ("parquet pq", _PARQUET),
    "Arrow": ("feather arrow ipc", rb"ARROW1\0|FEA1\0"),
    "Arrow stream": ("arrows", rb"\xff{4}"),
    "JSON": ("json jsonl ndjson", rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[^"]*"\s*:'),
    "workbook": ("xlsx xlsm xlsb xls ods", None),
    "ARFF": ("arff", None),
    "Stata": ("dta", rb"<stata_dta>"),
    "SPSS": ("sav zsav", rb"\$FL[23]"),
    "SPSS portable": ("por", None),
    "SAS": ("sas7bdat", rb"\0{12}\xc2\xea\x81\x60"),
    "SAS transport": ("xpt", rb"HEADER RECORD\*{7}LIB"),
}
_REFUSED = {
    "an R data file": ("rds rda rdata", rb"RD[AXB]\d\n"),
    "a Python pickle": ("pkl pickle joblib", rb"\x80[\x02-\x05]"),
    "an SQLite database": ("sqlite sqlite3", rb"SQLite format 3\0"),
    "a DuckDB database": ("duckdb", rb".{8}DUCK[\x40-\x50]\0"),
    "an Access database": ("mdb accdb", None),
    "a dBase file": ("dbf", None),
    "a PDF document": ("pdf", rb"%PDF-"),
    "a text document": ("docx doc odt rtf", rb"\{\\rtf"),
    "a presentation": ("pptx ppt odp", None),
    "an Apple Numbers file": ("numbers", None),
    "HTML or XML": ("html htm xml", rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)"),
    "a MATLAB file": ("mat", rb"MATLAB \d\.\d MAT"),
    "an HDF5 file": ("h5 hdf5", rb"\x89HDF"),
    "a NumPy file": ("npy npz", rb"\x93NUMPY"),
    "an ORC file": ("orc", None),
    "an Avro file": ("avro", rb"Obj\x01"),
    "a SAS catalog of formats": ("sas7bcat", None),
    "a 7-Zip or RAR archive": ("7z rar", rb"7z\xbc\xaf|Rar!\x1a"),
    "an image": ("png jpg jpeg", rb"\x89PNG|\xff\xd8\xff"),
    "a Git LFS pointer, without the data": ("", rb"version https://git-lfs"),
}
# What these hold, only an extension tells.
_CONTAINERS = {rb"PK\x03\x04": "zip", rb"\x1f\x8b": "gz", rb"BZh\d1AY": "bz2", rb"\xfd7zXZ": "xz", rb"\(\xb5/": "zst"}
_IN_A_WORKBOOK = rb"\xd0\xcf\x11\xe0|PK\x03\x04.*(\[Content_Types\]|_rels/|docProps/|xl/|opendocument\.spreadsheet)"
_BY_EXTENSION = {f".{end}": name for name, (ends, _) in (_FORMATS | _REFUSED).items() for end in ends.split()}
_LAKES = {"_delta_log": "a Delta Lake", ".hoodie": "a Hudi", "metadata/*.metadata.json": "an Iceberg"}


def format_of(path: Path) -> str:
    """By its first bytes, or else its extension. Any other file is delimited text."""
    if path.is_dir():
        return "Parquet folder"
    if not (head := _head(path)):
        raise InputError(f"{path} is an empty file, with no rows of data")
    by_magic = (name for name, (_, magic) in (_FORMATS | _REFUSED).items() if magic and re.match(magic, head, re.S))
    if (found := next(by_magic, None) or _by_extension(path)) in _REFUSED:
        raise InputError(f"{path} is {found}, which is not read. Save the table in one of these formats: {_READ}.")
    if found is None and not _is_named_as_compressed(path) and re.match(_IN_A_WORKBOOK, head, re.S):
        return "workbook"
    if found != "workbook" and (end := _container(head)) and not _is_named_as_compressed(path):
        raise InputError(f"{path} is compressed. Unpack it, or add .{end} to its name.")
    return found or "text"


def is_compressed(path: Path) -> bool:
    """Its name is not enough: a Parquet file with compressed columns may be called `t.parquet.gz`."""
    return _is_named_as_compressed(path) and _container(_head(path)) is not None


def is_named_as_table(path: Path) -> bool:
    """A job may be written in JSON too."""
    suffix = path.suffix.lower()
    is_typed = suffix != ".json" and _by_extension(path) in _FORMATS
    return is_typed or suffix in (".csv", ".tsv") or _is_named_as_compressed(path)


def files_of(path: Path) -> list[Path]:
    """All files that a table is read from. They lie in the table's own folder, or below it."""
    return parquet_parts(path) if path.is_dir() else [path, *filter(None, [sas_catalog(path)])]


def parquet_parts(folder: Path) -> list[Path]:
    """In the order of their names and numbers. Writers mark their other files with a leading dot or underscore."""
    for mark, name in _LAKES.items():
        if any(folder.glob(mark)):
            raise InputError(f"{folder} is {name} table, whose files also hold deleted rows. Export it to Parquet.")
    found = (path for path in folder.rglob("*") if path.is_file())
    visible = [path for path in found if not any(part[0] in "._" for part in path.relative_to(folder).parts)]
    parts = [path for path in visible if _by_extension(path) == "Parquet" or re.match(_PARQUET, _head(path))]
    if not parts:
        raise InputError(f"{folder} is a folder without Parquet files. Name the table's file.")
    return sorted(parts, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(20), path.as_posix()))


def sas_catalog(path: Path) -> Path | None:
    """SAS keeps value labels in a file of their own."""
    usual = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    return next((catalog for catalog in usual if _by_extension(path) == "SAS" and catalog.is_file()), None)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD)


def _container(head: bytes) -> str | None:
    return next((end for magic, end in _CONTAINERS.items() if re.match(magic, head)), None)


def _is_named_as_compressed(path: Path) -> bool:
    return path.suffix.lower()[1:] in _CONTAINERS.values()


def _by_extension(path: Path) -> str | None:
    """The last one or, as in `t.jsonl.gz`, that before a compression's."""
    name = path.stem if _is_named_as_compressed(path) else path.name
    return _BY_EXTENSION.get(Path(name).suffix.lower())
