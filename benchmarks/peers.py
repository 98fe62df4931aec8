"""CTranslate2 on the same model, as its own documentation sets it up."""

import platform
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import ctranslate2

from senmon import files
from senmon.engines.neural import hub
from senmon.engines.neural.int8.compiler import FEATURES
from senmon.engines.neural.vocabulary import Vocabulary


class CTranslate2:
    """English to German in int8. Its times include tokenising and detokenising, as ours do."""

    def __init__(self, model: str, threads: int = 1) -> None:
        folder = hub.locate(model)
        converted = files.cache_folder() / "ctranslate2" / hub.fingerprint(folder)
        if not converted.exists():
            converter = [sys.executable, "-m", "ctranslate2.converters.transformers", "--quantization", "int8"]
            subprocess.run([*converter, "--model", model, "--output_dir", converted], check=True)
        self._translator = ctranslate2.Translator(str(converted), compute_type="int8", intra_threads=threads)
        self._vocabulary = vocabulary = Vocabulary.load(folder)
        self._prefix, self._pieces = vocabulary.source_prefix("en", "de"), vocabulary.target_pieces
        self._ids = {piece: index for index, piece in enumerate(self._pieces)}

    def translate(self, sentences: Sequence[str], beam: int = 4, batch: int = 32) -> list[str]:
        """CTranslate2 sorts the sentences by length, and takes `batch` of them at a time."""
        vocabulary = self._vocabulary
        sources = [[*self._prefix, *ids, vocabulary.eos] for ids in vocabulary.encode_sources(sentences)]
        pieces = [[self._pieces[index] for index in source] for source in sources]
        results = self._translator.translate_batch(pieces, beam_size=beam, max_batch_size=batch)
        return [vocabulary.decode(self._ids[p] for p in each.hypotheses[0] if p in self._ids) for each in results]


def machine() -> str:
    """What a figure must be quoted with."""
    info = Path("/proc/cpuinfo")
    names = (
        [line.partition(":")[2].strip() for line in info.read_text().splitlines() if "model name" in line]
        if info.exists()
        else []
    )
    vnni = "with" if FEATURES & {"avx512vnni", "avxvnni"} else "without"
    return f"{names[0] if names else platform.processor()}, {vnni} VNNI; CTranslate2 {ctranslate2.__version__}"
