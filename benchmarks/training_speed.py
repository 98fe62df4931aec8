"""Target tokens a second in training, beside Transformers' Seq2SeqTrainer at its defaults.

Both train the same weights of the same model in the same precision, on the same pairs, for about the same time.
Loading and dev checks are not timed.
"""

import argparse
import tempfile
import time
from pathlib import Path

from corpora import read_rows
from peft import LoraConfig, get_peft_model
from transformers import (
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    DataCollatorForSeq2Seq,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
    TrainerCallback,
)

from senmon.engines.neural import hub
from senmon.engines.neural.catalogue import Leg
from senmon.engines.neural.training import processes
from senmon.engines.neural.training.loop import train
from senmon.engines.neural.training.recipe import WHOLE_MODEL, Budget, Corpus, Example, Recipe

RECIPES = {"lora": Recipe(checks=1, passes=None), "continued": Recipe(WHOLE_MODEL, checks=1, passes=None)}


def ours(model, pairs, recipe, seconds, folder):
    examples = [Example(*pair) for pair in pairs]
    record = train(Leg(model, "en", "de"), Corpus(examples, examples[:1]), recipe, Budget(seconds), folder, folder)
    return record.tokens / (record.seconds - record.seconds_before)


def theirs(model, pairs, recipe, seconds, folder):
    tokenizer = AutoTokenizer.from_pretrained(hub.locate(model))
    network = AutoModelForSeq2SeqLM.from_pretrained(hub.locate(model))
    if recipe.parts != WHOLE_MODEL:
        network = get_peft_model(
            network, LoraConfig(r=recipe.rank, target_modules="all-linear", task_type="SEQ_2_SEQ_LM")
        )
    rows = [tokenizer(f"translate English to German: {source}", text_target=target) for source, target in pairs]
    times, tokens = [], []

    class Counting(Seq2SeqTrainer):
        def training_step(self, model, inputs, *others, **keywords):
            tokens.append(int((inputs["labels"] != -100).sum()))
            return super().training_step(model, inputs, *others, **keywords)

    class Timing(TrainerCallback):
        def on_step_end(self, arguments, state, control, **keywords):
            times.append(time.monotonic())
            control.should_training_stop = times[-1] - times[0] > seconds

    accelerator = processes.accelerator()
    on_cpu, is_halved = accelerator.device.type == "cpu", accelerator.mixed_precision == "bf16"
    arguments = Seq2SeqTrainingArguments(folder, bf16=is_halved, use_cpu=on_cpu, disable_tqdm=True, save_strategy="no")
    collator = DataCollatorForSeq2Seq(tokenizer, network)
    Counting(network, arguments, train_dataset=rows, data_collator=collator, callbacks=[Timing]).train()
    return sum(tokens[1:]) / (times[-1] - times[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--domains", nargs="+", default=["medical", "customer-chat"])
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--methods", nargs="+", choices=RECIPES, default=RECIPES)
    arguments = parser.parse_args()
    print("| Domain | Method | senmon | Seq2SeqTrainer | Ratio |\n|---|---|--:|--:|--:|")
    for domain in arguments.domains:
        pairs = read_rows(arguments.data / "parallel" / "en-de" / domain / "train.tsv")
        for name in arguments.methods:
            rates = []
            for side in ours, theirs:
                with tempfile.TemporaryDirectory() as folder:
                    rates.append(side(arguments.model, pairs, RECIPES[name], arguments.seconds, Path(folder)))
            print(f"| {domain} | {name} | {rates[0]:.0f} | {rates[1]:.0f} | {rates[0] / rates[1]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
