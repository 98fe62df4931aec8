"""Reading the benchmarks' data."""

import gzip
from pathlib import Path


def read_rows(path: Path) -> list[list[str]]:
    """The rows of an unquoted tab-separated file, or of the gzipped file of that name."""
    data = path.read_bytes() if path.exists() else gzip.decompress(path.with_name(f"{path.name}.gz").read_bytes())
    return [line.split("\t") for line in data.decode().split("\n") if line]
