import hashlib
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from tiny_models import tiny_marian, tiny_t5

from senmon.engines.neural.catalogue import leg_for
from senmon.engines.neural.hub import fingerprint, locate
from senmon.engines.neural.listings import listing_of
from senmon.errors import ModelError

COMMIT = "c0ffee00" * 5


class Hub(ThreadingHTTPServer):
    """A stand-in for the hub, which serves the folders under `root` and notes each request."""

    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), Handler)
        self.root, self.requests, self.refusal = home / "served", [], None
        self.env = {
            "HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}",
            "HF_HOME": str(home / "hf"),
            "HF_HUB_CACHE": str(home / "hf" / "hub"),
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_TOKEN": "",
            "no_proxy": "127.0.0.1",
            "SENMON_CACHE": str(home / "cache"),
        }

    def python(self, code):
        command = [sys.executable, "-c", f"import sys; from senmon.engines.neural.hub import locate\n{code}"]
        return subprocess.run(command, env=os.environ | self.env, capture_output=True, text=True, check=True).stdout


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        name, _, rest = self.path.lstrip("/").partition("/resolve/")
        revision, _, filename = rest.partition("/")
        self.server.requests.append((self.command, revision, filename))
        path = self.server.root / name / filename
        content = path.read_bytes() if path.is_file() else b""
        self.send_response(self.server.refusal or (200 if content else 404))
        if not content and not self.server.refusal:
            self.send_header("X-Error-Code", "EntryNotFound" if path.parent.exists() else "RepoNotFound")
        self.send_header("X-Repo-Commit", COMMIT if revision == "main" else revision)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path):
    with Hub(tmp_path) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def downloads(hub):
    return {filename for method, _, filename in hub.requests if method == "GET"}


def test_a_folder_is_used_as_it_is(tmp_path):
    assert locate(str(tiny_t5(tmp_path))) == tmp_path


@pytest.mark.parametrize("name", ["config.json", "target.spm", "target_vocab.json", "model.safetensors"])
def test_a_missing_file_is_named(tmp_path, name):
    (tiny_marian(tmp_path, separate_vocabs=True) / name).unlink()
    with pytest.raises(ModelError, match=f"lacks {name}"):
        locate(str(tmp_path))


def test_a_mistyped_path_is_not_sent_to_the_hub(hub, tmp_path):
    (tmp_path / "models").mkdir()
    paths = ["./acme", "../acme", "/no/acme", "~/no-acme", "models/acme", "a/b/c", "acme", "acme\\pumps", ""]
    code = f"""
import os
os.chdir({str(tmp_path)!r})
for path in {paths!r}:
    try: locate(path)
    except Exception as error: print(error)"""
    assert hub.python(code).count("neither a folder nor a hub name") == len(paths)
    assert hub.requests == []


def test_the_fingerprint_follows_the_files(tmp_path):
    folder = tiny_t5(tmp_path / "model")
    (tmp_path / "link").symlink_to(folder)
    before = fingerprint(folder)
    (folder / "notes.txt").write_text("not part of the model")
    assert fingerprint(tmp_path / "link") == before
    os.utime(folder / "model.safetensors", ns=(1, 1))
    assert fingerprint(folder) != before


def test_a_model_is_downloaded_once_at_its_pinned_revision(hub, tmp_path):
    served = tiny_t5(hub.root / "google-t5/t5-small")
    for unneeded in "pytorch_model.bin", "tf_model.h5":
        (served / unneeded).write_text("large")
    first = hub.python("print(locate('google-t5/t5-small'))")
    assert downloads(hub) == {"config.json", "spiece.model", "model.safetensors"}
    assert {revision for _, revision, _ in hub.requests} == {listing_of("t5-small").revision}

    hub.requests.clear()
    assert hub.python("print(locate('t5-small')); print('huggingface_hub' in sys.modules)") == f"{first}False\n"
    shutil.rmtree(tmp_path / "cache")
    assert hub.python("print(locate('google-t5/t5-small'))") == first
    assert hub.requests == []

    shutil.rmtree(tmp_path / "hf")
    assert hub.python("print(locate('google-t5/t5-small').exists())") == "True\n"


def test_a_download_reports_every_byte(hub):
    served = tiny_marian(hub.root / "acme/pumps", separate_vocabs=True)
    (served / "model.safetensors").rename(served / "pytorch_model.bin")
    code = """
from contextlib import nullcontext
from senmon import progress
amounts = []
with progress.shown_on(lambda description, total: nullcontext(amounts.append)):
    locate("acme/pumps")
print(sum(amounts))"""
    assert int(hub.python(code)) == sum(path.stat().st_size for path in served.iterdir())


def test_fetch_copies_both_models_of_a_pivot(senmon, hub, tmp_path):
    for name in "opus-mt-de-en", "opus-mt-en-zh":
        tiny_marian(hub.root / "Helsinki-NLP" / name, languages=(None, None))
    command = "models", "fetch", "--from", "de", "--to", "zh-TW", "-o", "out"
    assert senmon(*command, env=hub.env).stderr == ""
    listed = senmon("models", "list", "--to", "en", "--json", env=hub.env).stdout.splitlines()
    assert [row["model"] for row in map(json.loads, listed) if row["cached"]] == ["Helsinki-NLP/opus-mt-de-en"]

    shutil.rmtree(tmp_path / "hf")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["opus-mt-de-en", "opus-mt-en-zh"]
    copy = locate(str(tmp_path / "out/opus-mt-en-zh"))
    for path in (hub.root / "Helsinki-NLP/opus-mt-en-zh").iterdir():
        assert (copy / path.name).read_bytes() == path.read_bytes()
    note = json.loads((copy / "senmon-model.json").read_text())
    assert note == {"name": "Helsinki-NLP/opus-mt-en-zh", "revision": COMMIT, "licence": "Apache-2.0"}
    assert leg_for(str(copy), "en", "zh-TW").token == ">>cmn_Hant<<"
    with pytest.raises(ModelError, match=r"subfolder\. Name .*opus-mt-de-en"):
        locate(str(tmp_path / "out"))

    hub.requests.clear()
    senmon(*command, env=hub.env)
    assert hub.requests == []


def test_fetch_leaves_other_files_alone(senmon, hub, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    for output in ".", "thesis.txt":
        assert "already holds" in senmon("models", "fetch", "t5-small", "-o", output, status=1, env=hub.env).stderr
    assert (tmp_path / "thesis.txt").read_text() == "mine"


def test_fetch_needs_a_name_or_a_pair(senmon):
    assert "--from and --to" in senmon("models", "fetch", "--to", "de", "-o", "out", status=2).stderr


def test_another_architecture_is_refused_before_its_weights_are_downloaded(senmon, hub):
    tiny_t5(hub.root / "acme/chat", model_type="llama")
    assert "'llama'" in senmon("models", "fetch", "acme/chat", "-o", "out", status=1, env=hub.env).stderr
    assert downloads(hub) == {"config.json"}


def failed_fetch(senmon, tmp_path, env):
    started = time.monotonic()
    message = senmon("models", "fetch", "acme/pumps", "-o", "out", status=1, env=env).stderr
    assert time.monotonic() - started < 20  # the hub client's own retries take longer
    assert "acme/pumps cannot be fetched" in message
    assert "on another machine" in message and "--model DIR" in message
    assert not (tmp_path / "out").exists()
    return message


@pytest.mark.parametrize(("status", "cause"), [(None, "no such model"), (403, "refused access"), (503, "failed (503)")])
def test_a_refusal_names_the_model_the_cause_and_the_remedy(senmon, hub, tmp_path, status, cause):
    hub.refusal = status
    assert cause in failed_fetch(senmon, tmp_path, hub.env)


def test_no_network_is_reported_at_once(senmon, hub, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        env = hub.env | {"HF_ENDPOINT": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        assert "lack of a network" in failed_fetch(senmon, tmp_path, env)
    assert "HF_HUB_OFFLINE" in failed_fetch(senmon, tmp_path, hub.env | {"HF_HUB_OFFLINE": "1"})


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_download_that_runs_out_of_room_is_completed_by_the_next(hub):
    weights = tiny_t5(hub.root / "acme/pumps") / "model.safetensors"
    code = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))
try: locate("acme/pumps")
except Exception as error: print(error)"""
    assert "acme/pumps cannot be fetched: it cannot be stored" in hub.python(code)
    assert (
        int(hub.python("print((locate('acme/pumps') / 'model.safetensors').stat().st_size)")) == weights.stat().st_size
    )
