"""Time and memory of `senmon learn` on generated memories: 100,000 pairs in TSV, and a million units in TMX."""

import argparse
import os
import random
import string
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path


def pairs(count: int) -> Iterator[tuple[str, str]]:
    """Sentences of 5 to 25 random words, about 110 characters long."""
    generator = random.Random(0)
    words = [
        "".join(generator.choices(string.ascii_lowercase + "äü", k=generator.randint(2, 11))) for _ in range(30_000)
    ]
    for _ in range(count):
        length = generator.randint(5, 25)
        yield " ".join(generator.choices(words, k=length)), " ".join(generator.choices(words, k=length))


def tsv_lines(count: int) -> Iterator[str]:
    return (f"{source}\t{target}\n" for source, target in pairs(count))


def tmx_lines(count: int) -> Iterator[str]:
    """Every unit has a date, and every tenth has a pair of tags."""
    yield '<tmx version="1.4"><header srclang="en"/><body>\n'
    for number, texts in enumerate(pairs(count)):
        segment = '<bpt i="1">&lt;b&gt;</bpt>{}<ept i="1">&lt;/b&gt;</ept>' if number % 10 == 0 else "{}"
        sides = zip(("en", "de"), map(segment.format, texts), strict=True)
        variants = "".join(f'<tuv xml:lang="{language}"><seg>{text}</seg></tuv>' for language, text in sides)
        yield f'<tu changedate="20200102T030405Z">{variants}</tu>\n'
    yield "</body></tmx>\n"


def measure(label: str, path: Path) -> None:
    options = ["-w", f"{path}.workspace", "learn", "benchmark", str(path), "--from", "en", "--to", "de"]
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "senmon", *options], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"learn failed on {path}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    cpu = usage.ru_utime + usage.ru_stime
    print(f"{label}: {time.perf_counter() - start:.1f} s elapsed, {cpu:.1f} s CPU, {megabytes:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=100_000, help="lines of the TSV file")
    parser.add_argument("--units", type=int, default=1_000_000, help="units of the TMX file")
    arguments = parser.parse_args()
    for name, lines, count in ("memory.tsv", tsv_lines, arguments.pairs), ("memory.tmx", tmx_lines, arguments.units):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, name)
            with path.open("w", encoding="utf-8") as file:
                file.writelines(lines(count))
            measure(f"{name}, {count:,} pairs, {path.stat().st_size / 1e6:.0f} MB", path)
            measure("the same again", path)


if __name__ == "__main__":
    main()
