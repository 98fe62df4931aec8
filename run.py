"""One command from a fresh clone: `python run.py demo` or `python run.py test [PYTEST ARGUMENTS]`.

Each makes a virtual environment of its own beside this file, and installs into it again when pyproject.toml changes.
"""

import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
MODEL = "google-t5/t5-small"


def environment(name: str, extras: str = "") -> Path:
    """The Python of a virtual environment that has senmon installed."""
    folder, project = ROOT / f".venv-{name}", (ROOT / "pyproject.toml").read_bytes()
    python, stamp = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python"), folder / "installed.toml"
    if not stamp.exists() or stamp.read_bytes() != project:
        print(f"Installing into {folder.name}, once...", flush=True)
        venv.create(folder, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--editable", f".{extras}"], cwd=ROOT, check=True)
        stamp.write_bytes(project)
    return python


def demo() -> None:
    python = environment("demo")
    with tempfile.TemporaryDirectory() as workspace:

        def senmon(*arguments: str, lines: str | None = None) -> None:
            print(f"\n$ senmon {' '.join(arguments)}{f' < {lines}' if lines else ''}", flush=True)
            text = (ROOT / lines).read_bytes() if lines else b""
            subprocess.run([python, "-m", "senmon", "-w", workspace, *arguments], cwd=ROOT, input=text, check=True)

        languages, lines = ("--from", "en", "--to", "de"), "examples/input.txt"
        print(f"\n$ cat {lines}\n{(ROOT / lines).read_text(encoding='utf-8').strip()}")
        print("\nFirst the model by itself. The first run downloads it (240 MB) and converts it.")
        senmon("translate", *languages, "--model", MODEL, lines=lines)
        for domain in "pumps", "contracts", "clinic":
            memory, glossary = f"examples/{domain}.tsv", f"examples/{domain}.glossary.tsv"
            senmon("learn", domain, memory, "--glossary", glossary, *languages)
        print("\nNow each line finds its domain, and comes out in that domain's wording and terms.")
        senmon("route", lines=lines)
        senmon("translate", "--model", MODEL, lines=lines)


def test(arguments: list[str]) -> None:
    subprocess.run([environment("test", "[test,lint]"), "-m", "pytest", *arguments], cwd=ROOT, check=True)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 (this file is run before anything has checked)
        sys.exit("senmon needs Python 3.11 or later.")
    try:
        if sys.argv[1:] == ["demo"]:
            demo()
        elif sys.argv[1:2] == ["test"]:
            test(sys.argv[2:])
        else:
            sys.exit(__doc__)
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
