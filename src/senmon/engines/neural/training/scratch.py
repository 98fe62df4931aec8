"""A new Marian model: its size, its vocabulary, its first weights, and the recipe that trains it."""

import io
import json
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import save
from sentencepiece import SentencePieceNormalizer, SentencePieceProcessor, SentencePieceTrainer

from senmon.engines.neural.adapter import TermInput
from senmon.engines.neural.arrays import Floats
from senmon.engines.neural.layout import CONFIG, GENERATION_CONFIG, TOKENIZER_CONFIG, WEIGHTS
from senmon.engines.neural.runtime import LONGEST
from senmon.engines.neural.training import processes
from senmon.engines.neural.training.recipe import WHOLE_MODEL, Example, Recipe
from senmon.errors import UsageError
from senmon.text.rules import rules_for

_HEAD = 64  # the width of each attention head
_FEED = 4  # times the model's width
_SPREAD = 0.02  # of the first weights
_RATE_TIMES_WIDTH = 1.28  # wider models need lower learning rates
_STEPS, _FEWEST_STEPS_A_PASS = 4000, 20  # a step of Muon costs as much as 600 tokens, so batches are large
_EOS, _UNKNOWN = 0, 1
_VOCABULARY_SAMPLE = 2_000_000  # characters, beyond which the pieces hardly change
_BYTES_A_TOKEN = 4  # of UTF-8, in English and in Japanese alike
_CORES_A_GPU, _WITHOUT_BFLOAT16 = 200, 0.35  # rough figures, which only guide the choice of size and recipe
_WORK_A_CORE_SECOND = 3e10  # target tokens times weights, as a core with bfloat16 trains them


@dataclass(frozen=True, slots=True)
class Size:
    width: int
    encoder_layers: int
    decoder_layers: int
    pieces: int  # at most, and beside the single characters, of which Japanese alone has thousands

    def __post_init__(self) -> None:
        if self.width not in range(_HEAD, 2049, _HEAD):
            raise UsageError(f"The width is {self.width}. It must be a multiple of {_HEAD}, up to 2048.")
        for layers in self.encoder_layers, self.decoder_layers:
            if not 1 <= layers <= 24:
                raise UsageError(f"A model cannot have {layers} layers on one side. Give from 1 to 24.")
        if not 100 <= self.pieces <= 50_000:
            raise UsageError(f"The vocabulary cannot have {self.pieces} pieces. Give from 100 to 50000.")

    @property
    def weights(self) -> int:
        layers = (4 + 2 * _FEED) * self.encoder_layers + (8 + 2 * _FEED) * self.decoder_layers
        return (layers * self.width + self.pieces) * self.width


# Decoders are shallow, since they cost most of the time of a translation and add least to it (Kasai et al. 2021).
SIZES = Size(128, 2, 1, 2000), Size(256, 3, 2, 4000), Size(384, 5, 2, 12_000), Size(512, 6, 3, 24_000)


def effort_of(seconds: float) -> float:
    """What all processes together do in the time, in seconds of one core with bfloat16."""
    accelerator = processes.accelerator()
    import torch

    cores = torch.get_num_threads() * (1.0 if accelerator.mixed_precision == "bf16" else _WITHOUT_BFLOAT16)
    return float(seconds * accelerator.num_processes * (cores if accelerator.device.type == "cpu" else _CORES_A_GPU))


def size_for(examples: Sequence[Example], core_seconds: float) -> Size:
    """The largest that can read a token for each of its weights in the time, and has text enough not to overfit."""
    most = min((core_seconds * _WORK_A_CORE_SECOND) ** 0.5, 20 * _tokens(examples))
    return next((size for size in reversed(SIZES) if size.weights <= most), SIZES[0])


def recipe_for(examples: Sequence[Example], size: Size, core_seconds: float, terms: TermInput | None) -> Recipe:
    tokens = core_seconds * _WORK_A_CORE_SECOND / size.weights
    passes = tokens / _tokens(examples)
    batch = min(tokens / _STEPS, _tokens(examples) / _FEWEST_STEPS_A_PASS) / processes.accelerator().num_processes
    return Recipe(
        parts=WHOLE_MODEL,
        optimiser="muon",
        model_rate=_RATE_TIMES_WIDTH / max(size.width, 128),
        weight_decay=0.1,
        label_smoothing=0.1,
        tolerance=0.03,
        batch_tokens=int(np.clip(batch, 500, 25_000)),
        dropout=float(np.clip(0.01 * (round(passes) - 3), 0, 0.2)),
        terms=terms,
        passes=60,
        patience=4,
    )


def write_checkpoint(folder: Path, examples: Sequence[Example], source: str, target: str, size: Size) -> None:
    """An untrained model in the Transformers layout, which can spell every character of the examples."""
    pieces, sides = _vocabulary(examples, source, target, size.pieces)
    pad = len(pieces)  # last, as in OPUS-MT
    special = {"pad_token_id": pad, "decoder_start_token_id": pad, "eos_token_id": _EOS, "forced_eos_token_id": _EOS}
    config = {
        "model_type": "marian",
        "architectures": ["MarianMTModel"],
        "vocab_size": pad + 1,
        "d_model": size.width,
        "encoder_layers": size.encoder_layers,
        "decoder_layers": size.decoder_layers,
        **dict.fromkeys(("encoder_attention_heads", "decoder_attention_heads"), size.width // _HEAD),
        **dict.fromkeys(("encoder_ffn_dim", "decoder_ffn_dim"), size.width * _FEED),
        "activation_function": "relu",
        "max_position_embeddings": LONGEST,
        "scale_embedding": True,
        "share_encoder_decoder_embeddings": True,
        "tie_word_embeddings": True,
    }
    for name, content in {
        CONFIG: config | special,
        GENERATION_CONFIG: special | {"bad_words_ids": [[pad]], "max_length": LONGEST, "num_beams": 4},
        TOKENIZER_CONFIG: {"tokenizer_class": "MarianTokenizer", "source_lang": source, "target_lang": target},
        "vocab.json": {piece: index for index, piece in enumerate([*pieces, "<pad>"])},
    }.items():
        (folder / name).write_text(json.dumps(content, indent=1, ensure_ascii=False), encoding="utf-8")
    for name, model in zip(("source.spm", "target.spm"), sides, strict=True):
        (folder / name).write_bytes(model)
    (folder / WEIGHTS[0]).write_bytes(save(_weights(size, pad + 1), {"format": "pt"}))


def _tokens(examples: Sequence[Example]) -> float:
    return sum(len(example.target.encode()) for example in examples) / _BYTES_A_TOKEN


def _vocabulary(examples: Sequence[Example], source: str, target: str, pieces: int) -> tuple[list[str], list[bytes]]:
    """One set of pieces, so that names can be copied, and a SentencePiece model for each side that has them all.

    The source is folded by NFKC, so that ｶﾅ and カナ read alike. The target is left as it is, or the model would write
    1 where its teachers wrote １. A language without spaces gets no space mark before its first word, which would
    cost a token and make a term look different at the start of a sentence.
    """
    normalisers = [
        SentencePieceNormalizer(
            rule_name=rule,
            add_dummy_prefix=rules_for(language).spaced,
            escape_whitespaces=True,
            remove_extra_whitespaces=True,
        )
        for rule, language in (("nmt_nfkc", source), ("identity", target))
    ]
    lines = [each.Normalize(text) for pair in examples for each, text in zip(normalisers, pair[:2], strict=True)]
    characters = sum(map(len, lines))
    alphabet = sorted({character for line in lines for character in line})
    if characters > _VOCABULARY_SAMPLE:
        lines = random.Random(0).sample(lines, len(lines) * _VOCABULARY_SAMPLE // characters)
    stream = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter([*lines, *alphabet]),
        model_writer=stream,
        vocab_size=len(alphabet) + pieces,
        hard_vocab_limit=False,  # a small corpus may not have so many
        character_coverage=1.0,
        split_digits=True,
        normalization_rule_name="identity",
        add_dummy_prefix=False,
        eos_id=_EOS,
        unk_id=_UNKNOWN,
        bos_id=-1,
        num_threads=1,  # the result depends on their number
        minloglevel=2,
    )
    processor = SentencePieceProcessor(model_proto=stream.getvalue())
    # Protocol buffers merge when joined, so each side's rules replace those that the pieces were found under.
    sides = [stream.getvalue() + each.serialized_model_proto() for each in normalisers]
    return processor.id_to_piece(list(range(processor.get_piece_size()))), sides


def _weights(size: Size, tokens: int) -> dict[str, Floats]:
    """Small ones. Marian normalises after each sum, which trains well only if every layer starts by changing little."""
    chance, width = np.random.default_rng(0), size.width
    weights = {"model.shared.weight": chance.normal(0, _SPREAD, (tokens, width))}
    weights["final_logits_bias"] = np.zeros((1, tokens))

    def linear(name: str, outputs: int, inputs: int) -> None:
        weights[f"{name}.weight"] = chance.normal(0, _SPREAD, (outputs, inputs))
        weights[f"{name}.bias"] = np.zeros(outputs)

    def norm(name: str) -> None:
        weights[f"{name}_layer_norm.weight"], weights[f"{name}_layer_norm.bias"] = np.ones(width), np.zeros(width)

    for side, layers in ("encoder", size.encoder_layers), ("decoder", size.decoder_layers):
        for layer in (f"model.{side}.layers.{number}" for number in range(layers)):
            for attention in ("self_attn", "encoder_attn") if side == "decoder" else ("self_attn",):
                for part in "q", "k", "v", "out":
                    linear(f"{layer}.{attention}.{part}_proj", width, width)
                norm(f"{layer}.{attention}")
            linear(f"{layer}.fc1", _FEED * width, width)
            linear(f"{layer}.fc2", width, _FEED * width)
            norm(f"{layer}.final")
    return {name: weight.astype(np.float32) for name, weight in weights.items()}
