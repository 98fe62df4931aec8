"""Engines with known behaviour, for testing what surrounds them."""

from senmon.engines.engine import Hypothesis


class ScriptedEngine:
    """Answers each sentence with a function of it, and remembers what it was asked."""

    name = "scripted"

    def __init__(self, answer):
        self.answer, self.asked = answer, []

    def translate(self, sentences, options):
        self.asked += sentences
        return [[Hypothesis(self.answer(sentence))] for sentence in sentences]

    def unspellable(self, text):
        return set()

    unwritable = unspellable


class EchoEngine(ScriptedEngine):
    name = "echo"

    def __init__(self):
        super().__init__(lambda sentence: sentence.text)
