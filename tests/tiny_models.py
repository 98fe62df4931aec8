"""Small seeded checkpoints in the Transformers layout, with real vocabularies and random weights.

Writing one takes a fraction of a second and needs no PyTorch, unless the weights go into a `pytorch_model.bin`.
"""

import io
import json
import string
from functools import cache
from pathlib import Path

import numpy as np
import sentencepiece
from safetensors.numpy import save_file

from senmon.engines.neural.adapter import PRODUCTS, SEGMENTS, Adapter
from senmon.engines.neural.architectures import Architecture
from senmon.engines.neural.vocabulary import Vocabulary

ENGLISH = [
    "Close the valve before you start the pump.",
    "Replace both gaskets and check the pressure again.",
    "The tenant pays the rent on the first day of each month.",
    "Open the file, change the settings and save your work.",
    "Is the brake pad worn? Then order a new one today!",
    "We have sent the invoice to your new address.",
    "The doctor will see you in about twenty minutes.",
    "Do not touch the housing while the motor is running.",
    "This contract ends when either party gives written notice.",
    "Please enter your name and password to continue.",
    "The train to the airport leaves from platform 7 at 10:45.",
    "Clean the filter with warm water (never with oil).",
]
GERMAN = [
    "Schließen Sie das Ventil, bevor Sie die Pumpe starten.",
    "Ersetzen Sie beide Dichtungen und prüfen Sie den Druck erneut.",
    "Der Mieter zahlt die Miete am ersten Tag jedes Monats.",
    "Öffnen Sie die Datei, ändern Sie die Einstellungen und speichern Sie Ihre Arbeit.",
    "Ist der Bremsbelag abgenutzt? Dann bestellen Sie heute einen neuen!",
    "Wir haben die Rechnung an Ihre neue Adresse geschickt.",
    "Die Ärztin empfängt Sie in etwa zwanzig Minuten.",
    "Berühren Sie das Gehäuse nicht, während der Motor läuft.",
    "Dieser Vertrag endet, wenn eine Partei schriftlich kündigt.",
    "Bitte geben Sie Ihren Namen und Ihr Passwort ein, um fortzufahren.",
    "Der Zug zum Flughafen fährt um 10:45 Uhr von Gleis 7 ab.",
    "Reinigen Sie den Filter mit warmem Wasser (niemals mit Öl).",
]
ALPHABET = string.ascii_letters + string.digits + string.punctuation + "äöüÄÖÜß"


def tiny_marian(
    folder,
    *,
    seed=0,
    languages=("en", "de"),
    tokens=(),
    separate_vocabs=False,
    weights="safetensors",
    dtype="float32",
    **config_overrides,
):
    """Write a Marian checkpoint and return its folder.

    `tokens` are such as ">>deu<<"; with them, the model declares no single target language. `weights` is "safetensors",
    "zip" or "legacy".
    """
    folder, random = _prepare(folder, seed)
    source = _write_pieces(folder / "source.spm", ENGLISH)
    target = _write_pieces(folder / "target.spm", GERMAN)
    source_ids = target_ids = _marian_ids([*source, *tokens, *target], random)
    if separate_vocabs:
        target_ids = _marian_ids(target, random)
        displaced = list(source_ids)[target_ids["<pad>"]]  # Transformers has one pad id for both sides
        source_ids[displaced], source_ids["<pad>"] = source_ids["<pad>"], source_ids[displaced]
    _write_json(folder / "vocab.json", source_ids)
    if separate_vocabs:
        _write_json(folder / "target_vocab.json", target_ids)
    declared = {"source_lang": languages[0], "target_lang": "mul" if tokens else languages[1]}
    _write_json(folder / "tokenizer_config.json", declared | {"separate_vocabs": separate_vocabs})

    config = {
        "model_type": "marian",
        "architectures": ["MarianMTModel"],
        "is_encoder_decoder": True,
        "d_model": 64,
        "encoder_layers": 2,
        "decoder_layers": 2,
        "encoder_attention_heads": 4,
        "decoder_attention_heads": 4,
        "encoder_ffn_dim": 128,
        "decoder_ffn_dim": 128,
        "activation_function": "swish",
        "scale_embedding": True,
        "max_position_embeddings": 512,
        "vocab_size": len(source_ids),
        "decoder_vocab_size": len(target_ids),
        "share_encoder_decoder_embeddings": not separate_vocabs,
        "eos_token_id": 0,
        "forced_eos_token_id": 0,
        "pad_token_id": target_ids["<pad>"],
        "decoder_start_token_id": target_ids["<pad>"],
    } | config_overrides
    _write_json(folder / "config.json", config)
    _write_weights(folder, _marian_tensors(config, random), weights, dtype)
    return folder


def tiny_t5(folder, *, seed=0, weights="safetensors", dtype="float32", **config_overrides):
    """Write a T5 checkpoint for English to German and return its folder."""
    folder, random = _prepare(folder, seed)
    sentences = [*ENGLISH, *GERMAN, "translate English to German:"]
    pieces = _write_pieces(folder / "spiece.model", sentences, pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
    config = {
        "model_type": "t5",
        "architectures": ["T5ForConditionalGeneration"],
        "is_encoder_decoder": True,
        "d_model": 64,
        "d_kv": 16,
        "d_ff": 128,
        "num_heads": 4,
        "num_layers": 2,
        "relative_attention_num_buckets": 32,
        "layer_norm_epsilon": 1e-6,
        "n_positions": 512,
        "vocab_size": 3 + len(pieces) + 128,  # as in published models, sentinels and padding follow the pieces
        "pad_token_id": 0,
        "eos_token_id": 1,
        "decoder_start_token_id": 0,
        "task_specific_params": {"translation_en_to_de": {"prefix": "translate English to German: "}},
    } | config_overrides
    _write_json(folder / "config.json", config)
    _write_weights(folder, _t5_tensors(config, random), weights, dtype)
    return folder


def random_adapter(folder, *kinds, seed=0, rank=16, products=PRODUCTS, strength=0.3, **settings):
    """An adapter for any checkpoint. Its `kinds` are among lora, bottlenecks, tokens, segments, gate and output_bias.

    LoRA changes each product by about `strength` times its own size. With a strength of 0 it is as yet untrained.
    """
    model, random, weights = Architecture.load(folder), np.random.default_rng(seed), {}
    embedding = model.embedding("encoder")
    width, scale = embedding.shape[1], embedding.std()
    for side, depth in model.layers.items():
        for layer in range(depth):
            name = f"{side}.{layer}"
            for product, matrix in _products(model, side, layer).items() if "lora" in kinds else ():
                if product in products:
                    weights[f"{name}.{product}.down"] = random.normal(0, matrix.std(), (rank, matrix.shape[1]))
                    weights[f"{name}.{product}.up"] = _matrix(len(matrix), rank, strength, random)
            if "bottlenecks" in kinds:
                parts = {
                    "gain": _norm_weights(width, random),
                    "bias": random.normal(0, 0.2, width),
                    "down": _matrix(4 * rank, width, 1, random),
                    "down_bias": random.normal(0, 0.5, 4 * rank),
                    "up": _matrix(width, 4 * rank, 2 * strength, random),
                    "up_bias": random.normal(0, strength / 2, width),
                }
                weights |= {f"{name}.bottleneck.{part}": values for part, values in parts.items()}
    others = {
        "tokens": random.normal(0, scale, (1 + len(settings.get("tags", ())), width)),
        "segments": random.normal(0, strength * scale, (SEGMENTS, width)),
        "gate": random.normal(0, width**-0.5, 2 * width + 1),
        "output_bias": random.normal(0, 5 * strength, Vocabulary.load(folder).size),
    }
    weights |= {name: values for name, values in others.items() if name in kinds}
    return Adapter({name: values.astype(np.float32) for name, values in weights.items()}, **settings)


def _products(model, side, layer):
    """A layer's matrices by their names in an adapter."""
    *up, down = model.feed_forward(side, layer)
    found = dict(zip(("feed_up", "feed_gate"), up, strict=False), feed_down=down)
    found |= zip(PRODUCTS, model.attention(side, layer, cross=False), strict=False)
    if side == "decoder":
        found |= zip(PRODUCTS[4:], model.attention(side, layer, cross=True), strict=False)
    return {name: affine.weight for name, affine in found.items()}


def _marian_tensors(config, random):
    width = config["d_model"]
    tensors = {"final_logits_bias": random.normal(0, 0.5, (1, config["decoder_vocab_size"]))}
    tensors["final_logits_bias"][0, config["eos_token_id"]] = 3.5  # so that sentences end

    def embedding(name, rows):
        tensors[f"{name}.weight"] = random.normal(0, 2 / width**0.5, (rows, width))
        tensors[f"{name}.weight"][config["pad_token_id"]] = 0

    def linear(name, outputs, inputs, gain=1.0):
        tensors[f"{name}.weight"] = _matrix(outputs, inputs, gain, random)
        tensors[f"{name}.bias"] = random.normal(0, 0.05, outputs)

    def norm(name):
        tensors[f"{name}.weight"] = _norm_weights(width, random)
        tensors[f"{name}.bias"] = random.normal(0, 0.05, width)

    if config["share_encoder_decoder_embeddings"]:
        embedding("model.shared", config["vocab_size"])
    else:
        embedding("model.encoder.embed_tokens", config["vocab_size"])
        embedding("model.decoder.embed_tokens", config["decoder_vocab_size"])
    if not config.get("tie_word_embeddings", True):
        embedding("lm_head", config["decoder_vocab_size"])
    for stack, attentions in ("encoder", ["self_attn"]), ("decoder", ["self_attn", "encoder_attn"]):
        for number in range(config[f"{stack}_layers"]):
            layer = f"model.{stack}.layers.{number}"
            for attention in attentions:
                for projection, gain in _attention_gains(attention == "encoder_attn").items():
                    linear(f"{layer}.{attention}.{projection.replace('o', 'out')}_proj", width, width, gain)
                norm(f"{layer}.{attention}_layer_norm")
            linear(f"{layer}.fc1", config[f"{stack}_ffn_dim"], width)
            linear(f"{layer}.fc2", width, config[f"{stack}_ffn_dim"], 1.5)
            norm(f"{layer}.final_layer_norm")
    return tensors


def _t5_tensors(config, random):
    width, heads = config["d_model"], config["num_heads"]
    inner = heads * config["d_kv"]
    tensors = {"shared.weight": random.normal(0, 1.5, (config["vocab_size"], width))}
    tensors["shared.weight"][-128:] *= 0.01  # a trained translator does not write sentinels
    tensors["shared.weight"][config["eos_token_id"]] *= 1.8  # so that sentences end

    def linear(name, outputs, inputs, gain=1.0):
        tensors[f"{name}.weight"] = _matrix(outputs, inputs, gain, random)

    def norm(name):
        tensors[f"{name}.weight"] = _norm_weights(width, random)

    if not config.get("tie_word_embeddings", True):
        linear("lm_head", config["vocab_size"], width, 1.5)
        tensors["lm_head.weight"][-128:] *= 0.01
        tensors["lm_head.weight"][config["eos_token_id"]] *= 1.8
    for stack, attentions, depth in (
        ("encoder", ["SelfAttention"], config["num_layers"]),
        ("decoder", ["SelfAttention", "EncDecAttention"], config.get("num_decoder_layers", config["num_layers"])),
    ):
        positions = random.normal(0, 1, (config["relative_attention_num_buckets"], heads))
        tensors[f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"] = positions
        norm(f"{stack}.final_layer_norm")
        for number in range(depth):
            block = f"{stack}.block.{number}.layer"
            for index, attention in enumerate(attentions):
                name, gains = f"{block}.{index}.{attention}", _attention_gains(attention == "EncDecAttention")
                linear(f"{name}.q", inner, width, gains["q"] / config["d_kv"] ** 0.5)  # T5 does not scale scores
                linear(f"{name}.k", inner, width, gains["k"])
                linear(f"{name}.v", inner, width, gains["v"])
                linear(f"{name}.o", width, inner, 2 * gains["o"])
                norm(f"{block}.{index}.layer_norm")
            last = f"{block}.{len(attentions)}"
            for projection in ("wi_0", "wi_1") if "gated" in config.get("feed_forward_proj", "") else ("wi",):
                linear(f"{last}.DenseReluDense.{projection}", config["d_ff"], width)
            linear(f"{last}.DenseReluDense.wo", width, config["d_ff"], 3)
            norm(f"{last}.layer_norm")
    return tensors


def _matrix(outputs, inputs, gain, random):
    """Rows sum to zero, or the mean of the activations would favour the same few tokens in every sentence."""
    values = random.normal(0, gain / inputs**0.5, (outputs, inputs))
    return values - values.mean(axis=1, keepdims=True)


def _norm_weights(width, random):
    """Signs are mixed, or a tied output layer would repeat its last token for ever."""
    return random.uniform(0.7, 1.3, width) * random.choice([-1, 1], width)


def _attention_gains(cross):
    """Sharp cross-attention makes the output follow the source."""
    return {"q": 2, "k": 1.5, "v": 1, "o": 0.8} if cross else {"q": 1.5, "k": 1, "v": 1, "o": 0.4}


def _prepare(folder, seed):
    Path(folder).mkdir(parents=True, exist_ok=True)
    return Path(folder), np.random.default_rng(seed)


def _marian_ids(pieces, random):
    shuffled = random.permutation(sorted(set(pieces))).tolist()
    return {piece: index for index, piece in enumerate(["</s>", "<unk>", *shuffled, "<pad>"])}


def _write_pieces(path, sentences, **special_ids):
    """Write a SentencePiece model, and return its pieces other than the three special ones."""
    path.write_bytes(_train_pieces(tuple(sentences), **special_ids))
    processor = sentencepiece.SentencePieceProcessor(model_file=str(path))
    return processor.id_to_piece(list(range(3, len(processor))))


@cache
def _train_pieces(sentences, **special_ids):
    # A piece must occur in two different lines to be considered, so each sentence also appears backwards.
    lines = [*sentences, *(" ".join(reversed(sentence.split())) for sentence in sentences), ALPHABET]
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        vocab_size=400,
        hard_vocab_limit=False,
        character_coverage=1.0,
        num_threads=1,
        minloglevel=2,
        **special_ids,
    )
    return model.getvalue()


def _write_json(path, content):
    path.write_text(json.dumps(content, indent=1), encoding="utf-8")


def _write_weights(folder, tensors, weights, dtype):
    tensors = {name: values.astype(dtype) for name, values in tensors.items()}
    if weights == "safetensors":
        save_file(tensors, folder / "model.safetensors", metadata={"format": "pt"})
        return
    import torch

    state = {name: torch.from_numpy(values) for name, values in tensors.items()}
    is_zip = {"zip": True, "legacy": False}[weights]
    torch.save(state, folder / "pytorch_model.bin", _use_new_zipfile_serialization=is_zip)
