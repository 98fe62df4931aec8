"""Japanese words, by Sudachi's morphological analysis, which comes with the `ja` extra."""

import re
import threading
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal

from senmon.text.words import KANJI, KATAKANA, WORD, Kind, Word, fold

if TYPE_CHECKING:
    from sudachipy import Dictionary, Tokenizer

Unit = Literal["A", "B", "C"]  # Sudachi's short, middle and long units

# Sudachi refuses 64 kB after its own normalisation, which can turn one character into 33 bytes.
_PIECE = re.compile(r"(?s).{1,1500}\Z|.{0,1499}[。！？\n]|.{0,1499}[、\s]|.{1500}")
_SURROGATE = re.compile("[\ud800-\udfff]")
_SCRIPT_RUN = re.compile(f"[{KANJI}]+ | [{KATAKANA}]+ | (?P<hiragana>[ぁ-ゖ]+) | {WORD.pattern}", re.VERBOSE)

_KINDS = {
    "名詞": Kind.NOUN,
    "動詞": Kind.VERB,
    "形容詞": Kind.ADJECTIVE,
    "形状詞": Kind.ADJECTIVE,
    "副詞": Kind.CONTENT,
    "接頭辞": Kind.PREFIX,
    "接尾辞": Kind.SUFFIX,
    "記号": Kind.SYMBOL,
    "補助記号": Kind.SYMBOL,
}
_KINDS_BY_SUBCLASS = {"数詞": Kind.NUMBER, "助動詞語幹": Kind.FUNCTION}
# The dictionary classes these as nouns, verbs and adjectives, but they only serve the grammar.
_GRAMMATICAL = frozenset(
    {"為る", "有る", "居る", "成る", "出来る", "無い", "下さる", "致す", "言う", "因る", "つく", "於く"}
    | {"こと", "事", "物", "為", "時", "所"}
)

_own = threading.local()  # a tokeniser serves one thread at a time; the dictionary is shared
_loading = threading.Lock()


@cache
def has_analyser() -> bool:
    return bool(find_spec("sudachipy") and find_spec("sudachidict_core"))


def words(text: str, unit: Unit = "B") -> list[Word]:
    """Without the analyser, each run of one script is a word, and hiragana is taken for grammar."""
    return list(_morphemes(text, unit) if has_analyser() else _script_runs(text))


def _morphemes(text: str, unit: Unit) -> Iterator[Word]:
    tokeniser = _tokeniser(unit)
    for piece in _PIECE.finditer(_SURROGATE.sub("\ufffd", text)):
        offset = piece.start()
        for morpheme in tokeniser.tokenize(piece[0]):
            start, end = offset + morpheme.begin(), offset + morpheme.end()
            if (written := text[start:end]).strip():
                lemma, normal = morpheme.dictionary_form(), morpheme.normalized_form()
                if (folded := fold(written)).isascii():  # Sudachi takes "file" for a spelling of ファイル
                    lemma, normal = written, folded
                kind = Kind.FUNCTION if normal in _GRAMMATICAL else _kind(morpheme.part_of_speech_id())
                yield Word(start, end, written, lemma, normal.lower(), kind)


def _script_runs(text: str) -> Iterator[Word]:
    for run in _SCRIPT_RUN.finditer(text):
        kind = Kind.NUMBER if run[0][0].isdigit() else Kind.NOUN if run[0][0].isalpha() else Kind.SYMBOL
        yield Word(*run.span(), run[0], run[0], fold(run[0]), Kind.FUNCTION if run["hiragana"] else kind)


@cache
def _kind(part_of_speech_id: int) -> Kind:
    word_class, subclass, *_ = _dictionary().pos_of(part_of_speech_id) or ("", "")
    return _KINDS_BY_SUBCLASS.get(subclass) or _KINDS.get(word_class, Kind.FUNCTION)


def _tokeniser(unit: Unit) -> "Tokenizer":
    tokenisers: dict[Unit, Tokenizer] = vars(_own).setdefault("tokenisers", {})
    if unit not in tokenisers:
        with _loading:
            tokenisers[unit] = _dictionary().tokenizer(
                unit, {"pos", "normalized_form", "dictionary_form", "split_a", "split_b"}
            )
    return tokenisers[unit]


@cache
def _dictionary() -> "Dictionary":
    from sudachipy import Dictionary

    return Dictionary(dict="core")
