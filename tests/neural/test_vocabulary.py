import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny_models import ALPHABET, ENGLISH, GERMAN, tiny_marian, tiny_t5
from transformers import MarianTokenizer, T5Tokenizer

from senmon.engines.neural.hub import locate
from senmon.engines.neural.vocabulary import Vocabulary
from senmon.errors import LanguageError, ModelError

SENTENCES = [*ENGLISH, *GERMAN, "Add ½ m² of Foil™…", "Tokyo is 東京, said Åsa.", "two  spaces", "{a} < b", ""]
TOKENS = [">>deu<<", ">>por<<", ">>pob<<", ">>cmn<<", ">>cmn_Hans<<", ">>cmn_Hant<<", ">>es<<", ">>es_MX<<", ">>nob<<"]
BUILDERS = {
    "t5": tiny_t5,
    "t5-small": lambda folder: locate("google-t5/t5-small"),
    "marian": lambda folder: tiny_marian(folder, tokens=TOKENS),
    "marian with two vocabularies": lambda folder: tiny_marian(folder, tokens=TOKENS, separate_vocabs=True),
}

pytestmark = pytest.mark.filterwarnings("ignore:Recommended")


@pytest.fixture(scope="module", params=BUILDERS)
def folder(request, tmp_path_factory):
    return BUILDERS[request.param](tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def vocabulary(folder):
    return Vocabulary.load(folder)


@pytest.fixture(scope="module")
def t5_small():
    return Vocabulary.load(locate("google-t5/t5-small"))


def test_ids_and_text_agree_with_transformers(folder, vocabulary):
    is_t5 = (folder / "spiece.model").exists()
    reference = (T5Tokenizer if is_t5 else MarianTokenizer).from_pretrained(folder)
    prefix = "translate English to German: " if is_t5 else ">>deu<< "
    for text, ids in zip(SENTENCES, vocabulary.encode_sources(SENTENCES), strict=True):
        assert [*vocabulary.source_prefix("en", "de"), *ids, vocabulary.eos] == reference(prefix + text).input_ids
        assert [*vocabulary.encode_target(text), vocabulary.eos] == reference(text_target=text).input_ids
    for text in GERMAN[:3]:
        ids = reference(text_target=text).input_ids
        assert vocabulary.decode(ids) == reference.decode(ids, skip_special_tokens=True) == text


def test_pad_and_language_tokens_are_never_generated(vocabulary):
    pieces = vocabulary.target_pieces
    assert len(pieces) == vocabulary.size
    assert [pieces[vocabulary.start], pieces[vocabulary.eos], pieces[vocabulary.unknown]] == ["<pad>", "</s>", "<unk>"]
    assert {pieces[index] for index in vocabulary.never} == {"<pad>"} | set(TOKENS).intersection(pieces)


@pytest.mark.parametrize("text", ["</s>", "a <pad> b", ">>deu<< hello", "<extra_id_0>"])
def test_text_that_looks_like_a_control_token_stays_text(vocabulary, text):
    for ids in vocabulary.encode_sources([text])[0], vocabulary.encode_target(text):
        assert len(ids) > 2
        assert not {vocabulary.eos, *vocabulary.never}.intersection(ids)


@given(text=st.text(ALPHABET + " \t\xa0²™½東😀▁⁇\u0301\u200b\x00"))
def test_text_with_no_unwritable_character_comes_back_exactly(vocabulary, text):
    lost = vocabulary.unwritable(text)
    kept = " ".join("".join(character for character in text if character not in lost).split())
    assert vocabulary.decode(vocabulary.encode_target(kept)) == kept
    for character in lost:
        assert vocabulary.decode(vocabulary.encode_target(f"1{character}1")) != f"1{character}1" or character == "⁇"


def test_characters_that_are_rewritten_without_an_unknown_id_are_unspellable(t5_small):
    assert t5_small.unspellable("Äpfel für 5\xa0€ je m², ½ Preis™\t\ud83d") == set("Ä\xa0²½™\t\ud83d")
    assert t5_small.unspellable("Größe: 10 °C") == set()


def test_each_side_has_its_own_characters(tmp_path):
    ids = json.loads((tiny_marian(tmp_path, separate_vocabs=True) / "target_vocab.json").read_text())
    ids["é"] = ids.pop("#")
    (tmp_path / "target_vocab.json").write_text(json.dumps(ids))
    vocabulary = Vocabulary.load(tmp_path)
    assert (vocabulary.unspellable("#é"), vocabulary.unwritable("#é")) == ({"é"}, {"#"})


@given(text=st.text(st.characters(exclude_categories=())) | st.text("ab ½\ud800東"))
def test_every_source_id_has_a_span_in_reading_order(vocabulary, text):
    spans = vocabulary.source_offsets(text)
    assert len(spans) == len(vocabulary.encode_sources([text])[0])
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    assert edges == sorted(edges)


def test_source_spans_count_characters(t5_small):
    text = "😀 für  the valve"
    assert [text[start:end] for start, end in t5_small.source_offsets(text)] == ["", "😀", "für", "the", "valve"]


@given(data=st.data())
def test_every_target_id_has_the_span_of_its_piece(vocabulary, data):
    special = st.sampled_from([vocabulary.unknown, vocabulary.eos, vocabulary.target_pieces.index("▁")])
    ids = data.draw(st.lists(st.integers(0, vocabulary.size - 1) | special))
    text, spans = vocabulary.decode_with_offsets(ids)
    assert text == vocabulary.decode(ids)
    marks = {vocabulary.unknown: "⁇", vocabulary.eos: ""} | dict.fromkeys(vocabulary.never, "")
    expected = [marks.get(index, vocabulary.target_pieces[index].lstrip("▁")) for index in ids]
    assert [text[start:end] for start, end in spans] == expected


def test_a_run_of_unknown_ids_is_one_mark_inside_its_word(t5_small):
    ids = [*t5_small.encode_target("Das Ö"), t5_small.unknown, *t5_small.encode_target("l", word_start=False)]
    assert t5_small.decode(ids) == "Das ⁇l"


def test_a_phrase_can_follow_a_bracket_without_a_space(vocabulary):
    bracket = vocabulary.encode_target("Filter (")
    assert vocabulary.decode(bracket + vocabulary.encode_target("die Pumpe", word_start=False)) == "Filter (die Pumpe"
    assert vocabulary.decode(bracket + vocabulary.encode_target("die Pumpe")) == "Filter ( die Pumpe"


def test_frequencies_favour_the_ids_of_real_text(vocabulary):
    frequencies = vocabulary.source_frequencies
    english, german = vocabulary.encode_sources([" ".join(ENGLISH), " ".join(GERMAN)])
    assert frequencies.sum() == pytest.approx(1)
    assert min(frequencies[english].mean(), frequencies[german].mean()) > 2 * frequencies.mean()
    assert frequencies[[vocabulary.eos, vocabulary.unknown, vocabulary.start]].sum() == 0


def test_t5_translates_only_the_pairs_that_it_lists(t5_small):
    assert t5_small.decode(t5_small.source_prefix("en-GB", "fr-CA")) == "translate English to French:"
    with pytest.raises(LanguageError, match="translates en to de, en to fr, en to ro, not de to en"):
        t5_small.source_prefix("de", "en")


def test_t5_that_lists_no_pairs_gets_a_prefix_from_language_names(tmp_path):
    vocabulary = Vocabulary.load(tiny_t5(tmp_path, task_specific_params=None))
    assert vocabulary.decode(vocabulary.source_prefix("pt-BR", "ja")) == "translate Portuguese to Japanese:"


def test_marian_picks_the_token_for_a_region_or_script(tmp_path):
    vocabulary = Vocabulary.load(tiny_marian(tmp_path, tokens=TOKENS))
    expected = {"de-AT": "deu", "pt": "por", "pt-PT": "por", "pt-BR": "pob", "zh": "cmn_Hans", "zh-TW": "cmn_Hant"}
    for target, code in (expected | {"es-AR": "es", "es-MX": "es_MX", "no": "nob"}).items():
        assert [vocabulary.target_pieces[index] for index in vocabulary.source_prefix("en", target)] == [f">>{code}<<"]
    assert vocabulary.source_prefix("en", "pt", ">>pob<<") == vocabulary.source_prefix("en", "pt-BR")
    with pytest.raises(LanguageError, match=r"no token for translating into fr.*>>deu<<"):
        vocabulary.source_prefix("en", "fr")


def test_marian_with_one_target_takes_no_token(tmp_path):
    vocabulary = Vocabulary.load(tiny_marian(tmp_path))
    assert vocabulary.source_prefix("en", "de") == []
    with pytest.raises(LanguageError, match="no token >>deu<<"):
        vocabulary.source_prefix("en", "de", ">>deu<<")


def test_two_vocabularies_published_as_one_are_refused(tmp_path):
    ids = json.loads((tiny_marian(tmp_path) / "vocab.json").read_text())
    foreign = {piece if piece[0] == "<" else f"한{piece}": index for piece, index in ids.items()}
    (tmp_path / "vocab.json").write_text(json.dumps(foreign))
    with pytest.raises(ModelError, match="trained with two vocabularies"):
        Vocabulary.load(tmp_path)


@pytest.mark.parametrize("name", ["config.json", "vocab.json", "source.spm", "target.spm"])
@pytest.mark.parametrize("content", [b"", b"[]", b"{}", b"\xff not a model", b'{"a": "b"}'])
def test_a_damaged_file_is_named(tmp_path, name, content):
    (tiny_marian(tmp_path) / name).write_bytes(content)
    with pytest.raises(ModelError, match=name):
        Vocabulary.load(tmp_path)
