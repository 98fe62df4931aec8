"""`train neural`, on a made-up corpus that a very small model learns in seconds."""

import itertools
import json
import random
import re
import shutil
import unicodedata
from functools import partial

import pytest

from senmon import Translator, Workspace, train_neural
from senmon.engines.neural.training import processes, scratch
from senmon.engines.neural.training.recipe import Example
from senmon.engines.neural.vocabulary import Vocabulary
from senmon.errors import LanguageError, MissingExtraError, TrainingError, UsageError, WorkspaceError
from senmon.workflows.evaluate import evaluate
from senmon.workflows.training import neural
from senmon.workflows.training.copying import copying_lessons
from senmon.workflows.training.corpus import read_data

LANGUAGES = {"source": "en", "target": "ja"}
TINY = {"width": 64, "encoder_layers": 1, "decoder_layers": 1, "pieces": 200}
WHO = {"teacher": "先生", "doctor": "医者", "student": "学生", "driver": "運転手", "child": "子供", "farmer": "農民"}
DID = {"bought": "買った", "sold": "売った", "found": "見つけた", "washed": "洗った"}
WHAT = {"book": "本", "car": "車", "watch": "時計", "apple": "林檎", "chair": "椅子", "umbrella": "傘"}
WHEN = {"": "", " in 1984": "１９８４年に", " on the morning of the long holiday": "長い休みの日の朝になってから"}
PAIRS = [
    (f"The {who} {did} the {what}{when}.", f"{WHO[who]}は{WHEN[when]}{WHAT[what]}を{DID[did]}。")
    for who, did, what, when in itertools.product(WHO, DID, WHAT, WHEN)
]
random.Random(0).shuffle(PAIRS)
DEV, TRAIN = PAIRS[:30], PAIRS[30:]
EXAMPLES = [Example(*pair) for pair in TRAIN]


def workspace_with(folder, pairs=TRAIN, **options):
    workspace = Workspace(folder)
    workspace.add("town", pairs, **LANGUAGES, **options)
    return workspace


def written(path, pairs):
    path.write_text("".join(f"{source}\t{target}\n" for source, target in pairs), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scratch")
    workspace = workspace_with(folder / "shop")
    return workspace, train_neural(workspace, "own", dev=written(folder / "dev.tsv", DEV), terms="leca", **TINY)


@pytest.fixture
def shop(trained, tmp_path):
    """A copy of the trained workspace, to change."""
    return Workspace(shutil.copytree(trained[0].path, tmp_path / "shop"))


def test_it_translates_unseen_sentences_by_its_name_alone(trained):
    workspace, engine = trained
    results = Translator(workspace, engine="own", domain="none").translate_batch(source for source, _ in DEV)
    assert sum(result.text == target for result, (_, target) in zip(results, DEV, strict=True)) >= 27
    assert engine.report["bleu"] > 90
    assert (engine.source, engine.target, engine.domains) == ("en", "ja", ["town"])


def test_what_it_cannot_spell_comes_through_and_sentences_join_without_a_space(trained):
    translator = Translator(trained[0], engine="own", domain="none")
    result = translator.translate("The doctor sold the {item}. The child washed the Ωμέγα.")
    assert (result.text, result.warnings) == ("医者は{item}を売った。子供はΩμέγαを洗った。", [])


def test_transformers_loads_it(trained):
    from transformers import MarianMTModel, MarianTokenizer

    model, loading = MarianMTModel.from_pretrained(trained[1].folder, output_loading_info=True)
    assert not loading["missing_keys"] and not loading["unexpected_keys"]
    tokenizer = MarianTokenizer.from_pretrained(trained[1].folder)
    output = model.generate(**tokenizer([source for source, _ in DEV], return_tensors="pt", padding=True))
    texts = tokenizer.batch_decode(output, skip_special_tokens=True)
    assert sum(text == target for text, (_, target) in zip(texts, DEV, strict=True)) >= 24


def test_it_is_not_evaluated_on_pairs_that_it_was_trained_on(trained):
    with pytest.raises(WorkspaceError, match="trained on nearly all pairs"):
        evaluate(trained[0], None, partial(Translator, trained[0]), engine="own")


def test_it_refuses_other_languages(trained):
    with pytest.raises(LanguageError, match="en to ja"):
        Translator(trained[0], engine="own", source="ja", target="en").translate("医者は傘を持っている。")


def test_private_wording_needs_its_domain_named_and_goes_with_it(shop):
    shop.learn("town", private=True)
    with pytest.raises(UsageError, match="--domain town"):
        Translator(shop, engine="own").translate(DEV[0][0])
    assert Translator(shop, engine="own", domain="town").translate(DEV[0][0]).text == DEV[0][1]
    assert any((shop.engines.get("own").folder / "converted").iterdir())  # and so not in the user's cache
    shop.forget("town")
    assert not [path for path in shop.path.rglob("*") if path.is_file() and "運転手".encode() in path.read_bytes()]
    assert not list(shop.path.rglob("*.safetensors"))


def test_an_interrupted_retraining_leaves_the_engine_and_then_resumes(shop, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    old = shop.engines.get("own").folder
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(neural, "_scores", interrupt)
        train_neural(shop, "own", minutes=0.03, **TINY)
    assert shop.engines.get("own").folder == old
    assert train_neural(shop, "own", minutes=0.03, **TINY).report["resumed"]
    assert not old.exists() and not shop.engines.unfinished()


def test_the_command_trains_reports_and_warns_of_a_small_corpus(senmon, tmp_path):
    workspace_with(tmp_path, private=True)
    sizes = [part for name, size in TINY.items() for part in (f"--{name.replace('_', '-')}", size)]
    done = senmon("train", "neural", "own", "--for", "town", "--minutes", 0.02, "--terms", "append", "--json", *sizes)
    report = json.loads(done.stdout)
    assert (report["private"], report["terms"]) == (["town"], "append")
    assert report["pairs"] + report["dev_pairs"] == len(TRAIN) and report["steps"] > 0
    assert "pairs are few" in done.stderr


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"name": "a/b"}, UsageError, "cannot name an engine"),
        ({"minutes": 0}, UsageError, "above zero"),
        ({"minutes": float("nan")}, UsageError, "above zero"),
        ({"width": 100}, UsageError, "multiple of 64"),
        ({"terms": "inline"}, UsageError, "leca, append, replace"),
        ({"source": "en", "target": "de"}, TrainingError, "has 0 pairs from en to de"),
        ({"domain": "city"}, WorkspaceError, "no domain 'city'"),
    ],
)
def test_mistakes_are_refused_before_any_work(tmp_path, options, error, message):
    workspace = workspace_with(tmp_path)
    with pytest.raises(error, match=message):
        train_neural(workspace, **{"name": "own"} | options)
    assert not workspace.trained.folder.exists()


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "find_spec", lambda name: None)
    with pytest.raises(MissingExtraError, match="train"):
        train_neural(workspace_with(tmp_path), "own")


def test_a_private_domain_is_read_only_when_it_is_named(tmp_path):
    workspace = workspace_with(tmp_path, TRAIN[:300])
    workspace.add("client", TRAIN[300:], private=True, **LANGUAGES)
    assert list(read_data(workspace, "en", "ja", None, None).pairs) == ["town"]
    assert list(read_data(workspace, "ja", "en", "client", None).pairs) == ["town", "client"]
    workspace.learn("town", private=True)
    with pytest.raises(TrainingError, match="--for names one: client, town"):
        read_data(workspace, "en", "ja", None, None)


def test_dev_sentences_are_not_trained_on_even_if_the_memory_has_them(tmp_path):
    dev = written(tmp_path / "dev.tsv", [(source.upper(), "別の訳。") for source, _ in DEV])
    data = read_data(workspace_with(tmp_path, PAIRS), "en", "ja", None, dev)
    assert [pair.source.plain for pair in data.pairs["town"]] == [source for source, _ in TRAIN]


def test_a_misaligned_file_is_left_out_and_a_misaligned_memory_is_refused(tmp_path):
    def slipped(pairs):
        return [(first[0], second[1]) for first, second in itertools.pairwise(pairs)]

    workspace, dev = workspace_with(tmp_path / "some", TRAIN[:300]), written(tmp_path / "dev.tsv", DEV)
    workspace.learn("town", written(tmp_path / "bad.tsv", slipped(TRAIN[300:])))
    data = read_data(workspace, "en", "ja", None, dev)
    assert len(data.pairs["town"]) == 300
    assert "--origin bad.tsv" in data.warnings[0]
    with pytest.raises(TrainingError, match="misaligned"):
        read_data(workspace_with(tmp_path / "all", slipped(TRAIN)), "en", "ja", None, dev)


def test_the_vocabulary_folds_what_it_reads_and_writes_as_the_references_do(tmp_path):
    scratch.write_checkpoint(tmp_path, EXAMPLES, "en", "ja", scratch.Size(**TINY))
    vocabulary = Vocabulary.load(tmp_path)
    assert all(vocabulary.decode(vocabulary.encode_target(target)) == target for _, target in PAIRS)
    assert vocabulary.encode_target("時計") == vocabulary.encode_target("時計", word_start=False)
    plain, wide = vocabulary.encode_sources(["The car in 1984", "Ｔhe\u00a0car in １９８４"])
    assert plain == wide


def test_lessons_in_copying_change_both_sides_alike():
    lessons = copying_lessons(EXAMPLES * 10, "en", "ja")
    assert any("X2" in each.source for each in lessons)
    assert any(re.search("[０-９]", each.target) and "1984" not in each.source for each in lessons)
    for source, target, *_ in lessons:
        copied = re.findall(r"[A-Za-z][\w-]*|\d+", unicodedata.normalize("NFKC", target), re.ASCII)
        assert all(word in source for word in copied)


def test_both_apostrophes_are_taught_whichever_the_memory_has():
    examples = [Example(source.replace("the", "the man's"), target) for source, target in TRAIN]
    assert any("man’s" in each.source for each in copying_lessons(examples, "en", "ja"))


def test_the_model_grows_with_the_corpus_and_the_time_and_is_held_back_by_either():
    def width(copies, hours):
        return scratch.size_for(EXAMPLES * copies, 3600 * hours).width

    assert width(1, 100) == width(1000, 0.01) < width(1000, 0.5) < width(1000, 100)
