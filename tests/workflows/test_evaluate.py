import json
from functools import partial

import pytest
from engines import EchoEngine

from senmon import Workspace
from senmon.errors import InputError, LanguageError, WorkspaceError
from senmon.workflows.evaluate import evaluate
from senmon.workflows.testsets import hold_out

PAIRS = [
    (f"Close valve {number} before the test.", f"Ventil {number} vor dem Test schließen.") for number in range(100)
]


def table(path, pairs):
    path.write_text("".join(f"{source}\t{target}\n" for source, target in pairs), encoding="utf-8")
    return path


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path / "acme")
    workspace.learn("pumps", [table(tmp_path / "memory.tsv", PAIRS)], source="en", target="de")
    return workspace


def test_test_sentences_in_the_memory_win_and_are_warned_of(workspace, tmp_path, echo):
    file = table(tmp_path / "test.tsv", [*PAIRS[:30], ("It is raining.", "Es regnet.")])
    evaluation = evaluate(workspace, file, partial(echo, workspace))
    assert (evaluation.segments, evaluation.in_memory) == (31, 30)
    assert [notice.code for notice in evaluation.notices] == ["test-in-memory"]
    assert evaluation.general.scores["bleu"].value < 20 < 90 < evaluation.system.scores["bleu"].value
    assert evaluation.differences["bleu"].p_value < 0.01


def test_held_out_pairs_cannot_answer_for_themselves(workspace, echo):
    revision = workspace.store.revision()
    evaluation = evaluate(workspace, None, partial(echo, workspace))
    assert (evaluation.segments, evaluation.held_out, evaluation.notices) == (10, True, [])
    assert evaluation.system.scores["bleu"].value < 20
    assert workspace.store.revision() == revision


def test_the_held_out_sample_is_repeatable_and_takes_its_duplicates_along(workspace, tmp_path):
    shouted = [(source.upper().rstrip("."), f"Anders {number}") for number, (source, _) in enumerate(PAIRS)]
    workspace.learn("valves", [table(tmp_path / "again.tsv", shouted)], source="en", target="de")
    tests = hold_out(workspace.store, "en", "de", ["pumps", "valves"])
    assert tests == hold_out(workspace.store, "en", "de", ["pumps", "valves"])
    assert len(tests.excluded) == 2 * len(tests.items) > 30


def test_a_private_domain_is_held_out_only_when_named(tmp_path, echo):
    workspace = Workspace(tmp_path)
    workspace.learn("client", [table(tmp_path / "m.tsv", PAIRS)], source="en", target="de", private=True)
    with pytest.raises(WorkspaceError, match="0 pairs"):
        evaluate(workspace, None, partial(echo, workspace), "en", "de")
    assert evaluate(workspace, None, partial(echo, workspace), domain="client").segments == 10


def test_a_record_s_domain_is_only_its_label_and_its_terms_are_counted(workspace, tmp_path, echo):
    terms = [{"source": "valve", "target": "Ventil"}, {"source": "test", "target": "Test"}]
    records = [
        {"source": source, "target": target, "domain": label, "terms": terms}
        for (source, target), label in zip(PAIRS, ["pumps", "pumps", "pumps", "no such domain"], strict=False)
    ]
    file = tmp_path / "test.jsonl"
    file.write_text("\n".join(map(json.dumps, records)))
    evaluation = evaluate(workspace, file, partial(echo, workspace))
    assert evaluation.routing_accuracy == 75
    assert (evaluation.terms, evaluation.system.terms_met) == (8, 8)
    assert evaluation.general.terms_met < 8


def test_a_record_without_a_target_is_named(workspace, tmp_path, echo):
    (tmp_path / "test.jsonl").write_text('{"source": "a", "target": "b"}\n{"source": "c"}')
    with pytest.raises(InputError, match="line 2"):
        evaluate(workspace, tmp_path / "test.jsonl", partial(echo, workspace))


def test_the_wat_scores_count_a_record_s_terms_letter_for_letter(workspace, tmp_path, echo):
    records = [{"source": source, "target": target, "terms": [{"target": "Ventil"}]} for source, target in PAIRS[:3]]
    records.append({"source": PAIRS[3][0], "target": PAIRS[3][1], "terms": [{"target": "Test"}, {"target": "Hahn"}]})
    (tmp_path / "test.jsonl").write_text("\n".join(map(json.dumps, records)))
    found = evaluate(workspace, tmp_path / "test.jsonl", partial(echo, workspace)).to_json()
    assert (found["consistency"], found["constraints_met"], found["general"]["consistency"]) == (75, 80, 0)
    assert 0 < found["ranking_score"] < found["bleu"]
    assert evaluate(workspace, None, partial(echo, workspace)).to_json()["consistency"] is None


@pytest.mark.parametrize("has_general_model", [True, False])
def test_a_trained_engine_is_compared_with_the_general_one_or_else_with_itself(workspace, echo, has_general_model):
    def translator_for(engine=None, **options):
        if not engine and not has_general_model:
            raise LanguageError("No listed model translates en to de.")
        named = EchoEngine()
        named.name = engine or "general"
        return echo(workspace, engine=named, **options)

    evaluation = evaluate(workspace, None, translator_for, engine="mine")
    assert (evaluation.system.engines, evaluation.general.engines) == (
        ["mine"],
        ["general" if has_general_model else "mine"],
    )
    assert [notice.code for notice in evaluation.notices] == ["no-general-engine"] * (not has_general_model)
