from functools import partial

import pytest
from engines import EchoEngine

from senmon.pipeline.translator import Translator
from senmon.workflows.findings import Row
from senmon.workflows.plan import FileJob
from senmon.workflows.translate_files import translate_files


@pytest.fixture
def echo():
    """Makes translators whose engine returns its input."""
    return partial(Translator, engine=EchoEngine())


@pytest.fixture
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("SENMON_CACHE", str(tmp_path_factory.mktemp("cache")))


class Job:
    """One source file and its translation, in a test's folder."""

    def __init__(self, folder, translator_for, suffix, content):
        self.source, self.output = folder / f"en{suffix}", folder / f"de{suffix}"
        self.source.write_bytes(content.encode() if isinstance(content, str) else content)
        self._translator_for = translator_for

    def run(self, update=True, target="de"):
        jobs = [FileJob(self.source, self.output)]
        (self.outcome,) = translate_files(jobs, self._translator_for, "en", target, update=update)
        return self.outcome

    def translated(self, update=True):
        """Run, and return the sources that went to the translator."""
        assert self.run(update).error is None
        return [finding.translation.source for finding in self.outcome.findings if isinstance(finding, Row)]

    @property
    def text(self):
        return self.output.read_text(encoding="utf-8")


@pytest.fixture
def job(tmp_path, echo, own_cache):
    return partial(Job, tmp_path, echo)
