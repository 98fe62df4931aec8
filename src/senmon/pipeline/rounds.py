"""Running many sentences' retries in step, so that each round reaches the engine as one batch.

A job is a generator. It yields the sentences that it wants translated, is sent their hypotheses, and returns its
result. That lets the logic for one sentence read from top to bottom, as if it called the engine itself.
"""

from collections.abc import Generator, Iterable
from itertools import islice
from typing import TypeVar

from senmon.engines.engine import Engine, Hypothesis, SearchOptions, Sentence

Result = TypeVar("Result")
Job = Generator[list[tuple[Engine, Sentence]], list[list[Hypothesis]], Result]
Answers = dict[tuple[Engine, Sentence], list[Hypothesis]]


def together(jobs: Iterable[Job[Result]]) -> Job[list[Result]]:
    """One job that advances all of these at once, and returns their results in order."""
    results: dict[int, Result] = {}
    asking: list[tuple[int, Job[Result], list[tuple[Engine, Sentence]]]] = []
    for index, job in enumerate(jobs):
        try:
            asking.append((index, job, next(job)))
        except StopIteration as stop:
            results[index] = stop.value
    while asking:
        answers = iter((yield [question for _, _, questions in asking for question in questions]))
        asked, asking = asking, []
        for index, job, questions in asked:
            try:
                asking.append((index, job, job.send(list(islice(answers, len(questions))))))
            except StopIteration as stop:
                results[index] = stop.value
    return [results[index] for index in range(len(results))]


def remembering(job: Job[Result], answers: Answers) -> Job[Result]:
    """The same job, but it asks nothing that `answers` holds, and adds to them what it is told."""
    try:
        questions = next(job)
        while True:
            if new := [question for question in questions if question not in answers]:
                answers.update(zip(new, (yield new), strict=True))
            questions = job.send([answers[question] for question in questions])
    except StopIteration as stop:
        result: Result = stop.value
        return result


def run(job: Job[Result], options: SearchOptions) -> Result:
    try:
        questions = next(job)
        while True:
            batches: dict[Engine, list[Sentence]] = {}
            for engine, sentence in questions:
                batches.setdefault(engine, []).append(sentence)
            answers = {engine: iter(engine.translate(batch, options)) for engine, batch in batches.items()}
            questions = job.send([next(answers[engine]) for engine, _ in questions])
    except StopIteration as stop:
        result: Result = stop.value
        return result
