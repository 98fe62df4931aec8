"""ARPA files, in which toolkits exchange back-off models. They may be gzipped."""

import gzip
import math
import re
import zlib
from array import array
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np
from numpy.typing import NDArray

from senmon.errors import InputError, ModelError
from senmon.files import atomic_file
from senmon.ngram.model import LanguageModel
from senmon.ngram.trie import Level
from senmon.ngram.vocabulary import END, MARKERS, START, UNKNOWN, Vocabulary
from senmon.text.decoding import read_lines

MISSING_UNKNOWN = -100.0  # the score of <unk> in a file that lacks it, as in KenLM
_BATCH = 1 << 16  # lines written at once
_SIZE = re.compile(rb"ngram (\d{1,9}) ?= ?(\d{1,12})")


def write_arpa(model: LanguageModel, path: Path) -> None:
    """A name that ends in .gz gets a gzipped file."""
    if spaced := [word for word in model.vocabulary.words if word.encode().split() != [word.encode()]]:
        raise ModelError(f"{path}: an ARPA file cannot hold the word {spaced[0]!r}, since spaces part its words.")
    with (
        atomic_file(path) as file,
        gzip.GzipFile("", "wb", 3, file, mtime=0) if path.suffix.lower() == ".gz" else nullcontext(file) as stream,
    ):
        for text in _text_of(model):
            stream.write(text.encode())


def read_arpa(path: Path) -> LanguageModel:
    with path.open("rb") as file:
        stream = cast(BinaryIO, gzip.GzipFile(fileobj=file)) if file.peek(2)[:2] == b"\x1f\x8b" else file
        try:
            return _Reader(stream, str(path)).model()
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{path} cannot be unpacked ({error}). Copy or pack it again.") from None


def _text_of(model: LanguageModel) -> Iterator[str]:
    yield "\\data\\\n" + "".join(f"ngram {order}={size}\n" for order, size in enumerate(model.sizes, 1))
    spellings, levels = np.array(model.vocabulary.words, object), list(model.levels())
    for order, level in enumerate(levels, 1):
        yield f"\n\\{order}-grams:\n"
        line = "{:.9g}\t{}\t{:.9g}\n" if order < model.order else "{:.9g}\t{}\n"  # nine digits hold any float32
        for start in range(0, len(level.words), _BATCH):
            own = np.arange(start, min(start + _BATCH, len(level.words)), dtype=np.int32)
            rows: NDArray[np.int32] = own
            columns = []
            for lower in reversed(levels[:order]):
                columns.append(spellings[lower.words[rows]])
                rows = lower.contexts[rows]
            grams = map(" ".join, zip(*reversed(columns), strict=True))
            yield "".join(map(line.format, level.log_probs[own].tolist(), grams, level.backoffs[own].tolist()))
    yield "\n\\end\\\n"


class _Reader:
    def __init__(self, stream: BinaryIO, name: str) -> None:
        self._name = name
        # Fields are bytes, since only ASCII spaces part them: a word may hold a no-break space.
        numbered = enumerate((line.encode().split() for line in read_lines(stream, name)), 1)
        self._lines = ((number, fields) for number, fields in numbered if fields)
        self._number = 0
        self._fields: list[bytes] = []
        self._ids = {marker.encode(): number for number, marker in enumerate(MARKERS)}
        self._keys: list[NDArray[np.int64]] = []  # of each order read so far: context and word, as one sorted number

    def model(self) -> LanguageModel:
        levels = [self._level(order, size) for order, size in enumerate(self._sizes(), 1)]
        self._expect("\\end\\")
        return LanguageModel.of(Vocabulary(word.decode() for word in self._ids), levels)

    def _sizes(self) -> list[int]:
        if not any(fields == [b"\\data\\"] for _, fields in self._lines):
            raise InputError(f"{self._name} is not an ARPA file: it has no \\data\\ line.")
        sizes: list[int] = []
        while (size := _SIZE.fullmatch(b" ".join(self._next()))) and int(size[1]) == len(sizes) + 1:
            sizes.append(int(size[2]))
        if not sizes:
            raise self._error("expected the number of words, as in `ngram 1=5000`")
        return sizes

    def _level(self, order: int, size: int) -> Level:
        self._expect(f"\\{order}-grams:")
        words, scores, numbers = array("i"), array("f"), array("q")
        while not (fields := self._next())[0].startswith(b"\\"):
            if order == 1 and len(fields) > 1:
                self._ids.setdefault(fields[1], len(self._ids))
            scores.extend(self._scores(order))
            try:
                words.extend(map(self._ids.__getitem__, fields[1 : order + 1]))
            except KeyError as error:
                raise self._error(f"the word {error.args[0].decode()!r} is not among the 1-grams") from None
            numbers.append(self._number)
        if len(numbers) != size:
            raise self._error(f"the header promises {size} {order}-grams, but there are {len(numbers)}")
        if order == 1:
            if absent := [MARKERS[marker] for marker in (START, END) if marker not in words]:
                raise self._error(f"the 1-grams lack {absent[0]}")
            if UNKNOWN not in words:
                words.append(UNKNOWN)
                scores.extend((MISSING_UNKNOWN, 0))
        grams = np.frombuffer(words, np.int32).reshape(-1, order)
        contexts, rows = self._arrange(grams, numbers)
        return Level(contexts[rows], grams[rows, -1], *np.frombuffer(scores, np.float32).reshape(-1, 2)[rows].T)

    def _scores(self, order: int) -> tuple[float, float]:
        fields = self._fields
        try:
            log_prob, backoff = float(fields[0]), float(fields[order + 1]) if len(fields) > order + 1 else 0.0
        except ValueError:
            log_prob = backoff = math.nan
        if not (order < len(fields) <= order + 2 and log_prob <= 0 and backoff < math.inf):
            raise self._error(f"expected a log probability of 0 or less, a {order}-gram, and perhaps a back-off weight")
        return log_prob, backoff

    def _arrange(self, grams: NDArray[np.int32], numbers: "array[int]") -> tuple[NDArray[np.int32], NDArray[np.intp]]:
        """Each n-gram's row in the order below, and the order that sorts them."""
        contexts = np.zeros(len(grams), np.int64)
        for known, words in zip(self._keys, grams.T, strict=False):
            wanted = contexts * len(self._ids) + words
            contexts = known.searchsorted(wanted)
            if len(orphans := np.flatnonzero(np.append(known, -1)[contexts] != wanted)):
                raise self._error("this n-gram's beginning is not listed in the order below", numbers[orphans[0]])
        keys = contexts * len(self._ids) + grams[:, -1]
        rows = keys.argsort(kind="stable")
        self._keys.append(keys[rows])
        if len(repeats := np.flatnonzero(np.diff(self._keys[-1]) == 0)):
            raise self._error("this n-gram is listed twice", numbers[rows[repeats[0] + 1]])
        return contexts.astype(np.int32), rows

    def _next(self) -> list[bytes]:
        try:
            self._number, self._fields = next(self._lines)
        except StopIteration:
            raise InputError(f"{self._name} is cut short: it has no \\end\\ line. Copy or build it again.") from None
        return self._fields

    def _expect(self, heading: str) -> None:
        if self._fields != [heading.encode()]:
            raise self._error(f"expected {heading}")

    def _error(self, problem: str, line: int | None = None) -> InputError:
        return InputError(f"{self._name}, line {line or self._number}: {problem}. Mend it, or build the model again.")
