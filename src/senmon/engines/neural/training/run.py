"""One run: steps, checks of the dev loss and snapshots, until its time or its passes are used up."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

import torch
from accelerate import Accelerator

from senmon import progress
from senmon.engines.neural.inputs import Inputs
from senmon.engines.neural.training.batches import Batch, Batches
from senmon.engines.neural.training.optimiser import Optimiser
from senmon.engines.neural.training.recipe import Budget, Corpus, Recipe, Record
from senmon.engines.neural.training.snapshots import Snapshot, Snapshots
from senmon.engines.neural.training.student import Student
from senmon.errors import TrainingError

_CLASSIFIER_STEPS, _CLASSIFIER_SHARE = 30, 0.05  # for which cost weighting trains its classifier alone, at most
_CHECKING = 0.05  # the share of the time that checks may take, unless they steer the run
_SHARE_STEP = 0.1
_STALL = 0.01  # a check that lowers the dev loss by less than this share raises the domain's share
_SNAPSHOTS, _SNAPSHOT_SECONDS, _SNAPSHOT_COST = 20, 30, 0.03  # at least as many, as often, and at most this costly
_WEIGHTS_SAVED_A_SECOND = 5e7  # with their optimiser's state; a guess, until the first snapshot has been timed


class Run:
    def __init__(
        self,
        student: Student,
        batches: Batches,
        inputs: Inputs,
        corpus: Corpus,
        recipe: Recipe,
        snapshots: Snapshots,
        accelerator: Accelerator,
    ) -> None:
        self._student, self._batches, self._inputs, self._recipe = student, batches, inputs, recipe
        self._size, self._snapshots, self._accelerator = len(corpus.inside), snapshots, accelerator
        is_halved = accelerator.mixed_precision == "bf16"
        if is_halved:
            student.halve_frozen()
        self._model: Any = accelerator.prepare(student)
        self._weights, self._dev = student.trained(), batches.dev()
        self._optimiser = Optimiser(student, recipe, torch.bfloat16 if is_halved else torch.float32)
        self._state = snapshots.read() or Snapshot(Record(), batches.start())
        self._record, self._best = self._state.record, self._state.tensors.pop("best", {})
        self._record.resumed = bool(self._record.steps)
        student.load_state_dict(self._state.tensors.pop("weights", {}), strict=False)
        self._optimiser.restore(self._state.tensors.pop("optimiser", {}))

    def finish(self, budget: Budget, began: float) -> Record:
        """Leave the best weights in the student. `began` is when this sitting did, by the budget's clock."""
        record, origin = self._record, began - self._record.seconds
        if not self._state.is_finished:
            before = budget.clock()
            if not record.dev_losses:
                record.dev_losses.append(self._dev_loss())
                record.seconds = record.seconds_before = self._agreed(budget.clock() - origin)
                record.seconds_to_check = self._agreed(budget.clock() - before)
            with progress.task("Training", 100) as advance:
                shown = 0
                for done in self._steps(budget, origin):
                    advance(int(100 * done) - shown)
                    shown = int(100 * done)
            self._state.is_finished = True
            self._save({"best": self._best})
        self._student.load_state_dict(self._best, strict=False)
        return record

    def _steps(self, budget: Budget, origin: float) -> Iterator[float]:
        """Train, and tell after each step how much of the run is done."""
        record, recipe = self._record, self._recipe
        stream, done = self._batches.after(self._state.cursor), self._done(budget)
        interval = min(budget.seconds / _SNAPSHOTS, _SNAPSHOT_SECONDS)
        writing = sum(weight.numel() for weight in self._weights.values()) / _WEIGHTS_SAVED_A_SECOND
        next_snapshot = record.seconds + max(interval, writing / _SNAPSHOT_COST)
        affordable = math.inf if recipe.rising_share else _CHECKING * budget.seconds / (record.seconds_to_check or 1e-3)
        checks = max(int(min(recipe.checks, affordable)), 1)
        while done < 1 or not self._best:
            done = self._step(list(islice(stream, self._accelerator.num_processes)), budget, origin)
            if done * checks >= len(record.dev_losses) or done >= 1:
                self._check()
                record.seconds = self._agreed(budget.clock() - origin)
                if self._has_stalled():
                    return
            if record.seconds >= next_snapshot and done < 1:
                before = budget.clock()
                self._save({"weights": self._weights, "best": self._best, "optimiser": self._optimiser.state()})
                next_snapshot = record.seconds + max(interval, (budget.clock() - before) / _SNAPSHOT_COST)
            yield done

    def _step(self, batches: list[Batch], budget: Budget, origin: float) -> float:
        record, accelerator, before = self._record, self._accelerator, self._done(budget)
        alone = self._recipe.cost_weighting and record.steps < _CLASSIFIER_STEPS and before < _CLASSIFIER_SHARE
        own = batches[accelerator.process_index]
        accelerator.backward(self._model(own, self._inputs, self._state.cursor.share, classifier_only=alone))
        norm = torch.nn.utils.clip_grad_norm_(self._weights.values(), 1.0, foreach=True)
        if not norm.isfinite():
            raise _diverged("its gradient is no longer a number")
        record.steps += 1
        if not alone:
            record.tokens += sum(len(row.target) for batch in batches for row in batch)
            record.passes += sum(row.is_inside for batch in batches for row in batch) / self._size
        record.seconds = self._agreed(budget.clock() - origin)
        done = self._done(budget)
        self._optimiser.step(_CLASSIFIER_SHARE if alone else (before + done) / 2)
        return done

    def _done(self, budget: Budget) -> float:
        record = self._record
        seconds = budget.seconds - record.seconds_before - record.seconds_to_check
        by_time = (record.seconds - record.seconds_before) / seconds if seconds > 0 else 1
        return min(max(by_time, record.passes / (self._recipe.passes or math.inf)), 1)

    def _check(self) -> None:
        loss, losses, cursor = self._dev_loss(), self._record.dev_losses, self._state.cursor
        if not loss < 2 * losses[0] + 2:
            raise _diverged(f"the dev loss went from {losses[0]:.2f} to {loss:.2f}")
        if self._recipe.rising_share and loss > (1 - _STALL) * min(losses):
            cursor.next_share = min(cursor.share + _SHARE_STEP, 1)
        losses.append(loss)
        if self._passes(loss):
            self._record.dev_loss = loss
            self._best = {name: weight.detach().clone() for name, weight in self._weights.items()}

    def _passes(self, loss: float) -> bool:
        return loss <= (1 + self._recipe.tolerance) * min(self._record.dev_losses[1:])

    def _has_stalled(self) -> bool:
        return not any(map(self._passes, self._record.dev_losses[1:][-self._recipe.patience :]))

    def _dev_loss(self) -> float:
        with self._accelerator.autocast():
            return self._agreed(self._student.dev_loss(self._dev))

    def _agreed(self, value: float) -> float:
        """The same for all processes, which must make the same decisions."""
        if self._accelerator.num_processes == 1:
            return value
        return float(self._accelerator.reduce(torch.tensor(value, device=self._accelerator.device), "mean"))

    def _save(self, tensors: dict[str, Any]) -> None:
        if self._accelerator.is_main_process:
            self._snapshots.write(self._state, tensors)


def _diverged(sign: str) -> TrainingError:
    return TrainingError(f"Training diverged: {sign}. Lower the learning rate, and check that the pairs match.")
