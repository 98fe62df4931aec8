"""Lessons in copying. A pretrained model knows how to carry X1, 4711 or a brand across; a new one must be taught."""

import random
import re
import string
import unicodedata
from collections.abc import Callable, Sequence

from senmon.engines.neural.training.recipe import Example
from senmon.glossary.mining.pairs import AlignedTerm, aligned_terms
from senmon.pipeline.prepare import STAND_IN
from senmon.text.analysis import analyse
from senmon.text.flat import Rewrite
from senmon.text.words import Kind

_SHARE = 0.05  # of the corpus, for words; numbers get a quarter as much, and apostrophes an eighth
_FEWEST = 1000  # or half of a corpus that is smaller still
_LEAST_ALIGNED, _MOST_ALIGNED = 10_000, 50_000  # pairs; words are aligned badly in fewer
_MOST_WORDS = 4  # replaced in one sentence
_NUMBER = re.compile(r"[0-9０-９]+")
_FULL_WIDTH = str.maketrans(string.digits, "０１２３４５６７８９")
_APOSTROPHE, _OTHER_APOSTROPHE = re.compile(r"\w['’]\w"), str.maketrans("'’", "’'")
_LATIN_WORD = re.compile(r"[A-Za-z]{4,}")

_Replace = Callable[[int, str], tuple[str, str]]  # from a noun's number and translation to what each side gets


def copying_lessons(examples: Sequence[Example], source: str, target: str) -> list[Example]:
    """Altered copies of a few examples, to add to them. The same examples always give the same."""
    chance, wanted = random.Random(0), max(round(_SHARE * len(examples)), min(len(examples) // 2, _FEWEST))
    plain = [each for each in examples if not STAND_IN.search(each.source)]
    sample = chance.sample(plain, min(len(plain), max(2 * wanted, _LEAST_ALIGNED), _MOST_ALIGNED))
    latin = sorted({word.lower() for each in sample for word in _LATIN_WORD.findall(f"{each.source} {each.target}")})

    def stand_in(number: int, _: str) -> tuple[str, str]:
        return f"X{number}", f"X{number}"

    def name(*_: object) -> tuple[str, str]:
        return (made_up := _made_up_name(latin or [string.ascii_lowercase], chance)), made_up

    def term(_: int, translation: str) -> tuple[str, str]:  # as the pipeline shows a term (Song et al. 2019)
        return translation, translation

    ways: list[_Replace] = [stand_in, name, term]
    lessons: list[Example] = []
    for example, terms in zip(sample, aligned_terms([each[:2] for each in sample], source, target), strict=True):
        if len(lessons) < wanted and (nouns := [each for each in terms if _is_noun(each, example, source, target)]):
            (replace,) = chance.choices(ways, [2, 1, 1])
            lessons.append(_with_nouns_replaced(example, nouns, replace, chance))
    numbered = [each for each in plain if _shared_numbers(each)]
    lessons += [_renumbered(chance.choice(numbered), chance) for _ in range(min(wanted // 4, 2 * len(numbered)))]
    # A memory that only has don't would leave a model to read don’t as something else, and lose the negation.
    elided = [each for each in sample if _APOSTROPHE.search(each.source)][: wanted // 8]
    return lessons + [Example(each.source.translate(_OTHER_APOSTROPHE), each.target) for each in elided]


def _is_noun(term: AlignedTerm, example: Example, source: str, target: str) -> bool:
    """Where neither language's word classes are known, any content word passes."""
    sides = (example.source[slice(*term.source_span)], source), (example.target[slice(*term.target_span)], target)
    return all(analyse(*side, lemmatise=False)[-1].kind in (Kind.NOUN, Kind.CONTENT) for side in sides)


def _with_nouns_replaced(
    example: Example, nouns: list[AlignedTerm], replace: _Replace, chance: random.Random
) -> Example:
    chosen = chance.sample(nouns, chance.randint(1, min(len(nouns), _MOST_WORDS)))
    first = 1 if chance.random() < 0.7 else chance.randint(2, 12)  # or the later stand-ins would never be seen
    edits = [
        (noun, *replace(number, example.target[slice(*noun.target_span)]))
        for number, noun in enumerate(sorted(chosen), first)
    ]
    return Example(
        Rewrite(example.source, [(*noun.source_span, text) for noun, text, _ in edits]).text,
        Rewrite(example.target, sorted((*noun.target_span, text) for noun, _, text in edits)).text,
    )


def _made_up_name(words: Sequence[str], chance: random.Random) -> str:
    """Such as Tabdow, QZP or KV-310. It must not be a word, which is to be translated."""
    capitals = "".join(chance.choices(string.ascii_uppercase, k=chance.randint(2, 4)))
    blend = chance.choice(words)[: chance.randint(2, 4)] + chance.choice(words)[-chance.randint(2, 4) :]
    code = f"{capitals}{chance.choice(['', '-'])}{chance.randrange(1000)}"
    return chance.choices([blend.capitalize(), capitals, code], [3, 1, 1])[0]


def _shared_numbers(example: Example) -> list[str]:
    """Those that stand once on each side, in either width. One has a grammar of its own."""
    first, second = (_NUMBER.findall(unicodedata.normalize("NFKC", text)) for text in example[:2])
    return [number for number in first if first.count(number) == second.count(number) == 1 and int(number[:9]) > 1]


def _renumbered(example: Example, chance: random.Random) -> Example:
    """Numbers keep the width of their digits. Only short ones may grow, so that a year stays a year."""
    lengths = {old: len(old) + (len(old) < 4 and chance.random() < 0.4) for old in _shared_numbers(example)}
    new = {
        old: chance.choice("123456789"[length == 1 :]) + "".join(chance.choices(string.digits, k=length - 1))
        for old, length in lengths.items()
    }

    def swapped(found: re.Match[str]) -> str:
        number = new.get(unicodedata.normalize("NFKC", found[0]), found[0])
        return number if found[0].isascii() else number.translate(_FULL_WIDTH)

    return Example(_NUMBER.sub(swapped, example.source), _NUMBER.sub(swapped, example.target))
