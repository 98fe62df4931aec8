"""Text to token ids and back, for T5 and Marian checkpoints."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import langcodes
import numpy as np
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor

from senmon.engines.neural.language_codes import declared_languages, same_language, token_for
from senmon.engines.neural.layout import CONFIG, damaged, read_config, read_json, vocabulary_files
from senmon.errors import LanguageError, ModelError
from senmon.text.languages import base

UNKNOWN_MARK = "⁇"
SPACE_MARK = "▁"

Span = tuple[int, int]

_CONTROL_PIECE = re.compile(r"</?s>|<pad>|<unk>|>>[\w-]+<<|▁?<extra_id_\d+>|<0x[0-9A-F]{2}>")
_SURROGATE = re.compile("[\ud800-\udfff]")
# Protocol buffers merge when joined, so these bytes after a model set normalizer_spec.add_dummy_prefix to false.
_NO_LEADING_SPACE = b"\x1a\x02\x18\x00"
# A sound vocab.json lacks only rare pieces. One that belongs to another language lacks most of them.
_MAX_MISSING_PROBABILITY = 0.2


class _Side:
    """One language's SentencePiece model, and the ids that the network knows its pieces by."""

    def __init__(self, model: Path, ids: dict[str, int] | None = None) -> None:
        try:
            self.processor = SentencePieceProcessor(model_proto=model.read_bytes())
        except (OSError, RuntimeError, ValueError) as error:
            raise damaged(model, "it is missing or is not a SentencePiece model") from error
        if not self.processor.get_piece_size():
            raise damaged(model, "it is empty")
        self.ids = ids or {piece: index for index, piece in enumerate(self.own_pieces)}
        if "<unk>" not in self.ids:
            raise damaged(model.parent, "its vocabulary has no <unk>")
        self.unknown = self.ids["<unk>"]
        # Kept apart from `ids`, so that no text can turn into one of them.
        controls = [piece for piece in self.ids if piece.endswith((">", "<")) and _CONTROL_PIECE.fullmatch(piece)]
        self.controls = {piece: self.ids.pop(piece) for piece in controls}
        self._kept = {" "}
        self._lost: set[str] = set()

    @cached_property
    def own_pieces(self) -> list[str]:
        return self.processor.id_to_piece(list(range(self.processor.get_piece_size())))

    @cached_property
    def own_probabilities(self) -> NDArray[np.float64]:
        weights = np.exp(self.processor.get_score(list(range(len(self.own_pieces)))), dtype=np.float64)
        weights[weights == 1] = 0  # control and user-defined pieces have no score
        return weights / float(weights.sum())

    @cached_property
    def size(self) -> int:
        return max(*self.ids.values(), *self.controls.values()) + 1

    @cached_property
    def _inside_word(self) -> SentencePieceProcessor:
        return SentencePieceProcessor(model_proto=self.processor.serialized_model_proto() + _NO_LEADING_SPACE)

    def encode(self, text: str, word_start: bool = True) -> list[int]:
        processor = self.processor if word_start else self._inside_word
        id_of, unknown = self.ids.get, self.unknown
        return [id_of(piece, unknown) for piece in processor.encode(_as_unicode(text), return_type=str)]

    def lost_characters(self, text: str) -> set[str]:
        doubtful = set(text) - self._kept
        for character in doubtful - self._lost:
            (self._kept if self._survives(character) else self._lost).add(character)
        return doubtful & self._lost

    def _survives(self, character: str) -> bool:
        pieces = self.processor.encode(_as_unicode(character), return_type=str)
        return all(piece in self.ids for piece in pieces) and "".join(pieces).lstrip(SPACE_MARK) == character


class Vocabulary(ABC):
    """A checkpoint's tokenizer. It may be shared between threads."""

    def __init__(self, folder: Path, config: Mapping[str, Any], source: _Side, target: _Side) -> None:
        self._folder, self._config, self._source, self._target = folder, config, source, target
        self.size = target.size  # T5's output layer is wider, for sentinels that are not text
        self.unknown = target.unknown
        self.eos = self._special_id("eos_token_id", "</s>")
        self.start = self._special_id("decoder_start_token_id", "<pad>")
        self.never = tuple(sorted(set(target.controls.values()) - {self.eos, self.unknown}))  # must not be generated

    @staticmethod
    def load(folder: Path) -> "Vocabulary":
        config = read_config(folder)
        return _T5Vocabulary(folder, config) if config["model_type"] == "t5" else _MarianVocabulary(folder, config)

    @abstractmethod
    def source_prefix(self, source: str, target: str, token: str | None = None) -> list[int]:
        """The ids that go before each sentence, to tell the model which language to write."""

    def encode_sources(self, texts: Iterable[str]) -> list[list[int]]:
        """The ids of each text, with no prefix and no end of sentence."""
        return [self._source.encode(text) for text in texts]

    def source_offsets(self, text: str) -> list[Span]:
        """The characters behind each id that `encode_sources` gives, without the space before them."""
        mapping = self._source.processor.encode(_as_unicode(text), return_type="offset_mapping")
        return [(end - len(text[start:end].lstrip()), end) for start, end in mapping["offsets"]]

    def encode_target(self, text: str, word_start: bool = True) -> list[int]:
        """The ids of a target phrase. Without `word_start`, it follows the text before it with no space."""
        return self._target.encode(text, word_start)

    def decode(self, ids: Iterable[int]) -> str:
        """The text of target ids. Each run of unknown ids is one UNKNOWN_MARK."""
        return "".join(self._spell(ids)).strip(" ")

    def decode_with_offsets(self, ids: Iterable[int]) -> tuple[str, list[Span]]:
        """The text, and the characters of each id without the space before them. Control ids have empty spans."""
        ids = list(ids)
        parts = self._spell(ids)
        padded = "".join(parts)
        text = padded.strip(" ")
        end = len(padded.lstrip(" ")) - len(padded)
        spans: list[Span] = []
        for token, part in zip(ids, parts, strict=True):
            end += len(part)
            start = end - (len(UNKNOWN_MARK) if token == self.unknown else len(part.lstrip(" ")))
            spans.append((min(max(start, 0), len(text)), min(max(end, 0), len(text))))
        return text, spans

    def unspellable(self, text: str) -> set[str]:
        """The characters of a source text that the model would not see as they are."""
        return self._source.lost_characters(text)

    def unwritable(self, text: str) -> set[str]:
        """The characters of a target text that the model cannot write."""
        return self._target.lost_characters(text)

    @cached_property
    def target_pieces(self) -> list[str]:
        """The piece of each target id. SPACE_MARK starts a word."""
        pieces = [""] * self.size
        for piece, index in (self._target.ids | self._target.controls).items():
            pieces[index] = piece
        return pieces

    @cached_property
    def source_frequencies(self) -> NDArray[np.float64]:
        """The probability of each source id in running text, by SentencePiece's unigram model. They sum to 1."""
        side = self._source
        frequencies = np.zeros(side.size)
        for piece, probability in zip(side.own_pieces, side.own_probabilities, strict=True):
            if piece in side.ids:
                frequencies[side.ids[piece]] = probability
        return frequencies / float(frequencies.sum())

    @cached_property
    def _spellings(self) -> list[str]:
        spellings = [piece.replace(SPACE_MARK, " ") for piece in self.target_pieces]
        for index in self._target.controls.values():
            spellings[index] = UNKNOWN_MARK if index == self.unknown else ""
        return spellings

    def _spell(self, ids: Iterable[int]) -> list[str]:
        spellings, unknown, previous = self._spellings, self.unknown, -1
        parts = []
        for token in ids:
            parts.append("" if token == previous == unknown else spellings[token])
            previous = token
        return parts

    def _special_id(self, key: str, piece: str) -> int:
        index = self._config.get(key)
        if index is None:
            index = self._target.controls.get(piece)
        if not isinstance(index, int) or not 0 <= index < self.size:
            raise damaged(self._folder / CONFIG, f"its {key} is not an id of the vocabulary")
        return index


class _T5Vocabulary(Vocabulary):
    def __init__(self, folder: Path, config: Mapping[str, Any]) -> None:
        side = _Side(folder / "spiece.model")
        super().__init__(folder, config, side, side)

    def source_prefix(self, source: str, target: str, token: str | None = None) -> list[int]:
        tasks = self._config.get("task_specific_params") or {}
        pairs = {name.removeprefix("translation_"): tasks[name] for name in tasks if name.startswith("translation_")}
        wanted = f"{base(source)}_to_{base(target)}"
        if pairs and wanted not in pairs:
            raise LanguageError(
                f"The model in {self._folder} translates {', '.join(pairs).replace('_', ' ')}, "
                f"not {source} to {target}. Choose another with --model; `senmon models list` shows some."
            )
        prefix = pairs.get(wanted, {}).get("prefix")
        if prefix is None:
            prefix = f"translate {langcodes.get(source).language_name()} to {langcodes.get(target).language_name()}: "
        return self._source.encode(prefix)


class _MarianVocabulary(Vocabulary):
    def __init__(self, folder: Path, config: Mapping[str, Any]) -> None:
        target_file = vocabulary_files(folder)[-1]
        source_ids = _read_ids(folder / "vocab.json")
        target_ids = dict(source_ids) if target_file == "vocab.json" else _read_ids(folder / target_file)
        source, target = _Side(folder / "source.spm", source_ids), _Side(folder / "target.spm", target_ids)
        for side, model, ids in (source, "source.spm", "vocab.json"), (target, "target.spm", target_file):
            missing = side.own_probabilities[[piece not in side.ids for piece in side.own_pieces]].sum()
            if missing > _MAX_MISSING_PROBABILITY:
                raise ModelError(
                    f"The model in {folder} is broken: {ids} has no ids for {missing:.0%} of the text that {model} "
                    "describes. It was probably trained with two vocabularies and published with one. "
                    "Choose another model."
                )
        super().__init__(folder, config, source, target)

    def source_prefix(self, source: str, target: str, token: str | None = None) -> list[int]:
        tokens = {piece: index for piece, index in self._source.controls.items() if piece.startswith(">>")}
        token = token or token_for(target, tokens)
        if token in tokens:
            return [tokens[token]]
        only_target = declared_languages(self._folder)[1]
        if token is None and (not tokens or (only_target and same_language(only_target, target))):
            return []
        raise LanguageError(
            f"The model in {self._folder} has no token {f'{token} ' if token else ''}for translating into {target}. "
            f"Its language tokens are: {', '.join(sorted(tokens)) or 'none'}. Choose another model with --model."
        )


def _read_ids(path: Path) -> dict[str, int]:
    ids = read_json(path)
    if set(map(type, ids.values())) != {int} or not 0 <= min(ids.values()) <= max(ids.values()) < 2 * len(ids):
        raise damaged(path, "it does not map pieces to ids")
    return ids


def _as_unicode(text: str) -> str:
    """SentencePiece refuses half of a surrogate pair, which JSON can carry. The length stays the same."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
