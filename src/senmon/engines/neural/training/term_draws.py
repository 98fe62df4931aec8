"""LeCA's training terms, which are drawn from the reference and so need no dictionary (Chen et al. 2020)."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, groupby, islice
from random import Random

from senmon.engines.engine import Hint
from senmon.engines.neural.vocabulary import Vocabulary
from senmon.text.analysis import analyse
from senmon.text.rules import rules_for
from senmon.text.words import Kind

_CHANCES = 0.4, 0.1, 0.2, 0.2, 0.1  # of 0 to 4 words
_FREQUENT_TOKENS = 200
_LARGEST_FREQUENT_SHARE = 0.2  # of the different tokens; in a small corpus, the 200 would be nearly all
_COUNTED_SENTENCES = 20_000


class TermDraws:
    def __init__(self, targets: Iterable[str], vocabulary: Vocabulary, language: str, most: int) -> None:
        self._vocabulary, self._language, self._spaced = vocabulary, language, rules_for(language).spaced
        counts = Counter(chain.from_iterable(map(vocabulary.encode_target, islice(targets, _COUNTED_SENTENCES))))
        commonest = counts.most_common(min(_FREQUENT_TOKENS, int(_LARGEST_FREQUENT_SHARE * len(counts))))
        self._frequent = {token for token, _ in commonest}
        # Any other limit keeps the share of sentences without terms, as Chousa and Morishita (2021) did.
        self._chances = _CHANCES if most == len(_CHANCES) - 1 else (_CHANCES[0], *[(1 - _CHANCES[0]) / most] * most)
        self._eligible = lru_cache(200_000)(self._eligible_words)
        self._is_rare = lru_cache(200_000)(self._has_rare_token)

    def draw(self, target: str, random: Random) -> list[Hint]:
        """Neighbouring words make one phrase. Phrases are shuffled, or their order would give the reference's away."""
        (count,) = random.choices(range(len(self._chances)), self._chances)
        words = self._eligible(target) if count else ()
        if len(words) <= count:
            return []
        picks = sorted(random.sample(words, count))
        runs = [[word for _, word in run] for _, run in groupby(enumerate(picks), lambda each: each[1][0] - each[0])]
        hints = [Hint(target[run[0][1] : run[-1][2]]) for run in runs]
        random.shuffle(hints)
        return hints

    def _eligible_words(self, target: str) -> Sequence[tuple[int, int, int]]:
        """The number, start and end of each."""
        return tuple(
            (number, word.start, word.end)
            for number, word in enumerate(analyse(target, self._language, lemmatise=False))
            if word.kind is not Kind.SYMBOL and self._is_rare(word.text)
        )

    def _has_rare_token(self, word: str) -> bool:
        tokens = self._vocabulary.encode_target(word, self._spaced)
        return not self._frequent.issuperset(tokens) and self._vocabulary.unknown not in tokens
