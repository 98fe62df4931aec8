import os
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import settings

os.environ.setdefault("OMP_NUM_THREADS", "1")  # test files run side by side, and PyTorch's idle threads spin
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def senmon(tmp_path):
    """Run the command line in an empty folder, and check its exit status."""

    def run(*arguments, stdin="", status=0, env=None):
        environment = {name: value for name, value in os.environ.items() if name != "SENMON_WORKSPACE"} | (env or {})
        command = [sys.executable, "-m", "senmon", *map(str, arguments)]
        done = subprocess.run(
            command, input=stdin, capture_output=True, encoding="utf-8", cwd=tmp_path, env=environment, check=False
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def small_model():
    """The name of a real model that is downloaded and converted, so that no test pays for either."""
    from senmon import Translator

    name = "google-t5/t5-small"
    Translator(source="en", target="de", model=name, runtime="int8").translate("Close the valve.")
    return name


@pytest.fixture
def private_cache(tmp_path, monkeypatch):
    """Keep conversions of throwaway models out of the user's cache, but share its compiled kernels."""
    from senmon.files import cache_folder

    kernels, private = cache_folder() / "kernels", tmp_path / "cache"
    kernels.mkdir(parents=True, exist_ok=True)
    private.mkdir()
    with suppress(OSError):  # Windows may forbid links, which only costs a compilation
        (private / "kernels").symlink_to(kernels, target_is_directory=True)
    monkeypatch.setenv("SENMON_CACHE", str(private))


@pytest.fixture(scope="session")
def translator(small_model):
    from senmon import Translator

    return Translator(source="en", target="de", model=small_model, runtime="int8")
