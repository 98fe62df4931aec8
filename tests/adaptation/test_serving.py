"""Who gets which adaptation. These adapters only make a tiny model repeat one word, which shows where they act."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from tiny_models import ENGLISH, GERMAN, tiny_marian

from senmon import Translator, Workspace, roll_back
from senmon.engines.neural.adapter import Adapter
from senmon.engines.neural.engine import NeuralEngine
from senmon.engines.neural.identity import content_fingerprint
from senmon.engines.neural.layout import read_config
from senmon.engines.neural.vocabulary import Vocabulary
from senmon.errors import ModelError, UsageError, WorkspaceError
from senmon.pipeline.roster import Roster
from senmon.workspace.adaptations import Adaptation

pytestmark = pytest.mark.usefixtures("private_cache")
TEXT = "Close the pump."


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path / "acme")
    workspace.add("pumps", zip(ENGLISH[:2], GERMAN[:2], strict=True), source="en", target="de", origin="manual")
    workspace.add("leases", {ENGLISH[2]: GERMAN[2]})
    tiny_marian(workspace.path / "base")
    return workspace


def plant(workspace, domain, word, trained_on=None, **changes):
    base, folder = workspace.path / "base", workspace.path.parent / f"{domain}-{word}"
    bias = np.zeros(read_config(base)["decoder_vocab_size"], np.float32)
    bias[Vocabulary.load(base).encode_target(word)[-1]] = 60
    Adapter({"output_bias": bias}).save(folder)
    provenance = workspace.trained.provenance(workspace.store.shelves(domains=trained_on or [domain]))
    adaptation = Adaptation(folder, provenance, domain, "en", "de", word, "./base", content_fingerprint(base))
    workspace.adaptations.activate(replace(adaptation, **changes))


def translator_of(workspace, **options):
    options = {"model": workspace.path / "base", "source": "en", "target": "de", "memory": "off", "beam": 1} | options
    return Translator(workspace, **options)


def adapted_to(result):
    return result.engine.partition(", adapted to ")[2] or None


def codes(result):
    return [warning.code for warning in result.warnings]


def test_a_running_translator_sees_each_activation_and_rollback(workspace):
    translator, elsewhere = translator_of(workspace, domain="pumps"), Workspace(workspace.path)
    states = [translator.translate(TEXT).text]
    for word in "q", "j":
        plant(elsewhere, "pumps", word)
        states.append(translator.translate(TEXT).text)
        assert states[-1].count(word) > 5
    for state in reversed(states[:-1]):
        roll_back(elsewhere, "pumps")
        assert translator.translate(TEXT).text == state
    with pytest.raises(WorkspaceError, match="no adaptation to roll back"):
        roll_back(elsewhere, "pumps")


def test_a_rollback_in_the_middle_of_a_batch_costs_no_translation(workspace, monkeypatch):
    translator, translate = translator_of(workspace, domain="pumps"), NeuralEngine.translate
    plain = translator.translate(TEXT).text
    plant(workspace, "pumps", "q")

    def after_rollback(*arguments):
        if workspace.adaptations.of("pumps"):
            roll_back(workspace, "pumps")
        return translate(*arguments)

    monkeypatch.setattr(NeuralEngine, "translate", after_rollback)
    assert translator.translate(TEXT).text == plain


def test_common_serves_where_a_domain_has_nothing_of_its_own_but_never_with_none(workspace):
    plant(workspace, "pumps", "q")
    plant(workspace, "common", "j", ["pumps", "leases"])
    translator = translator_of(workspace)
    found = {
        wish: adapted_to(translator.translate(TEXT, domain=wish)) for wish in ("pumps", "leases", "common", "none")
    }
    assert found == {"pumps": "pumps", "leases": "common", "common": "common", "none": None}
    unrouted = translator.translate("Zebras gallop.")
    assert (unrouted.domain, adapted_to(unrouted)) == (None, "common")
    assert adapted_to(translator_of(workspace, adapted=False).translate(TEXT, domain="pumps")) is None


def test_a_domain_gets_the_model_that_it_was_adapted_on_even_after_the_workspace_has_moved(workspace, tmp_path):
    plant(workspace, "pumps", "q")
    copy = Workspace(shutil.copytree(workspace.path, tmp_path / "copy", copy_function=shutil.copyfile))
    shutil.rmtree(workspace.path / "base")
    assert translator_of(copy, model=None).translate(TEXT, domain="pumps").text.count("q") > 5
    with pytest.raises(ModelError, match=r"pumps was adapted on .* --rollback"):
        translator_of(workspace, model=None).translate(TEXT, domain="pumps")


def test_adapting_another_model_does_not_make_it_the_domains_own(workspace):
    plant(workspace, "pumps", "q", is_usual_base=False)
    (post,) = Roster(workspace, "en", "de").posts(["pumps"], ["pumps"])
    assert post.name == Roster(None, "en", "de").posts([], [])[0].name
    assert not post.adaptation and [notice.code for notice in post.notices] == ["adaptation-skipped"]
    assert adapted_to(translator_of(workspace).translate(TEXT, domain="pumps")) == "pumps"


def test_a_rollback_takes_the_named_models_adaptation_and_none_that_another_rests_on(workspace):
    plant(workspace, "common", "j", ["pumps"])
    plant(workspace, "pumps", "q", over=workspace.adaptations.of("common")[0].folder.name)
    plant(workspace, "pumps", "x", base="other")
    with pytest.raises(UsageError, match="pumps was adapted on that of common"):
        roll_back(workspace, "common")
    assert roll_back(workspace, "pumps", model=workspace.path / "base")[0].method == "q"
    assert roll_back(workspace, "common")[0].method == "j"
    assert [each.method for each in workspace.adaptations.of("pumps")] == ["x"]


def test_an_adapter_is_not_applied_to_another_model_and_the_result_says_so(workspace, tmp_path):
    plant(workspace, "pumps", "q")
    named = translator_of(workspace, model=tiny_marian(tmp_path / "other", seed=1)).translate(TEXT, domain="pumps")
    tiny_marian(workspace.path / "base", seed=2)
    retrained = translator_of(workspace, model=None).translate(TEXT, domain="pumps")
    for result in named, retrained:
        assert adapted_to(result) is None and "adaptation-skipped" in codes(result)


def test_a_pivots_second_model_is_adapted(workspace):
    plant(workspace, "pumps", "q")
    tiny_marian(workspace.path / "first", languages=("ko", "en"))
    (workspace.path / "senmon.toml").write_text('[models]\nko-en = "first"\n')
    result = translator_of(Workspace(workspace.path), model=None, source="ko").translate(TEXT, domain="pumps")
    assert result.text.count("q") > 5 and result.engine.endswith("adapted to pumps, through en")


def test_forgetting_erases_exactly_what_was_trained_on_the_entries(workspace):
    plant(workspace, "pumps", "q")
    plant(workspace, "pumps", "j", ["pumps", "leases"])
    plant(workspace, "leases", "x")
    workspace.add("pumps", {ENGLISH[3]: GERMAN[3]}, origin="later")
    erased = []
    workspace.forget("pumps", "later", erased=erased)
    assert not erased
    workspace.forget("leases", erased=erased)
    assert erased == ["the adaptation of leases (en → de, x)", "the adaptation of pumps (en → de, j)"]
    assert [each.method for each in workspace.adaptations.of("pumps")] == ["q"]
    workspace.forget("pumps")
    assert not [path for path in (workspace.path / "trained").rglob("*") if path.is_file()]


def test_making_a_domain_private_withdraws_what_pooled_it_and_keeps_its_own(workspace):
    plant(workspace, "leases", "x")
    plant(workspace, "common", "j", ["pumps", "leases"])
    translator = translator_of(workspace)
    assert adapted_to(translator.translate(ENGLISH[2])) is not None
    pooled = workspace.adaptations.of("common")[0].provenance
    with pytest.raises(KeyboardInterrupt), workspace.adaptations.run("pumps", "en", "de", pooled, {}) as stopped:
        raise KeyboardInterrupt
    assert stopped.exists()
    assert workspace.learn("leases", private=True).withdrawn == ["common (en → de, j)"]
    assert not stopped.exists()
    found = [adapted_to(translator.translate(ENGLISH[2], domain=wish)) for wish in ("auto", "pumps", "leases")]
    assert found == [None, None, "leases"]


def test_a_trained_engine_is_adapted_like_any_model_and_keeps_its_private_text_to_its_domain(workspace):
    provenance = workspace.trained.provenance(workspace.store.shelves())
    details = {"kind": "neural", "source": "en", "target": "de", "report": {}}
    with workspace.trained.write("engines", "own", provenance, details) as folder:
        tiny_marian(folder)
    plant(workspace, "pumps", "q", base="own")
    translator = Translator(workspace, engine="own", memory="off", beam=1)
    assert translator.translate(TEXT, domain="pumps").engine == "own, adapted to pumps"
    workspace.learn("leases", private=True)
    assert translator.translate(TEXT, domain="leases").engine == "own"
    for wish in "auto", "none", "pumps":
        with pytest.raises(UsageError, match="private"):
            translator.translate(TEXT, domain=wish)


def test_the_command_line_lists_rolls_back_and_says_what_forget_erased(workspace, senmon):
    for word in "q", "j":
        plant(workspace, "pumps", word, date="2026-03-01T10:00:00+00:00")
    assert "en → de: adapted on 2026-03-01 by j, on ./base" in senmon("-w", "acme", "domains").stdout
    assert "by q applies again" in senmon("-w", "acme", "adapt", "pumps", "--rollback").stdout
    assert "Erased the adaptation of pumps" in senmon("-w", "acme", "forget", "pumps").stdout
