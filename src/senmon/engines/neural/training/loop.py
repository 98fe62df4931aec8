"""The one way into training, for adapting a model and for making a new one."""

from pathlib import Path

from senmon.engines.neural import hub
from senmon.engines.neural.adapter import Adapter
from senmon.engines.neural.catalogue import Leg
from senmon.engines.neural.inputs import Inputs
from senmon.engines.neural.training import processes
from senmon.engines.neural.training.recipe import Budget, Corpus, Recipe, Record
from senmon.engines.neural.vocabulary import Vocabulary
from senmon.errors import TrainingError
from senmon.text.rules import rules_for


def train(
    leg: Leg, corpus: Corpus, recipe: Recipe, budget: Budget, work: Path, output: Path, start: Path | None = None
) -> Record:
    """Train the leg's model, going on from the adapter in `start` or else from the checkpoint's own.

    The folder `output` gets an adapter, or a whole checkpoint if the model's own weights were trained. A run that was
    killed goes on from its snapshot in `work`. Of several processes, each must call this, and the first one writes.
    """
    began = budget.clock()
    if not corpus.inside or not corpus.dev:
        raise TrainingError("Training needs pairs to learn from, and others to check on. Learn more pairs first.")
    accelerator = processes.accelerator()
    import torch

    from senmon.engines.neural.training.additions import layout
    from senmon.engines.neural.training.batches import Batches
    from senmon.engines.neural.training.run import Run
    from senmon.engines.neural.training.snapshots import Snapshots
    from senmon.engines.neural.training.student import Student

    torch.manual_seed(recipe.seed)
    folder = hub.locate(leg.model)
    vocabulary, first = Vocabulary.load(folder), Adapter.load(start or folder) or Adapter()
    shape = layout(first, corpus, recipe)
    student = Student(folder, vocabulary, first, shape, recipe)
    prefix, longest = vocabulary.source_prefix(leg.source, leg.target, leg.token), student.network.longest
    inputs = Inputs(vocabulary, prefix, longest, rules_for(leg.target).spaced)
    batches = Batches(corpus, recipe, shape, inputs, vocabulary, leg.target, longest)
    snapshots = Snapshots(work, corpus, recipe, [hub.fingerprint(folder), prefix, str(start)])
    record = Run(student, batches, inputs, corpus, recipe, snapshots, accelerator).finish(budget, began)
    if accelerator.is_main_process:
        student.save(output)
    accelerator.wait_for_everyone()
    return record
