"""Hashed words, word pairs and character n-grams: features that need no analyser for any language."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from senmon.text.words import fold

MAX_CHARACTERS = 2000  # the rest of a longer text adds time but no certainty
BUCKETS = 1 << 22  # the upper bits of a 32-bit hash

Features = NDArray[np.uint32]

_SPACE, _ZERO, _NINE = 32, 48, 57
_FIRST_WIDE = 0x2E80  # from here on a character says as much as a syllable or a word
_SEED, _PRIME = 0x811C9DC5, 0x01000193  # FNV-1a


def normalised(text: str) -> str:
    """The text without distinctions of case, width or spacing."""
    return " ".join(fold(text[:MAX_CHARACTERS]).casefold().split())


def features(text: str) -> Features:
    """The sorted, distinct feature numbers of a normalised text. All digits are one, so 9:30 reads as 8:15 does."""
    hashes = _features(np.frombuffer(f" {text} ".encode("utf-32-le", "replace"), np.uint32))
    hashes.sort()
    return hashes[np.append(True, hashes[1:] != hashes[:-1])] if len(hashes) else hashes


@njit(cache=True, nogil=True)
def _features(characters: NDArray[np.uint32]) -> NDArray[np.uint32]:
    characters = characters.copy()
    for place, character in enumerate(characters):
        if _ZERO <= character <= _NINE:
            characters[place] = _ZERO
    found = np.empty(7 * len(characters), np.uint32)
    count = 0
    word, previous_word = _SEED, 0
    for start in range(len(characters)):
        gram, width = _SEED, 0
        for character in characters[start : start + 5]:
            gram = (gram ^ character) * _PRIME & 0xFFFFFFFF
            width += 2 if character >= _FIRST_WIDE else 1
            if width > 6:
                break
            if width > 2 or character >= _FIRST_WIDE:
                found[count] = gram
                count += 1
            if character == _SPACE and width > 1:
                break
        if characters[start] != _SPACE:
            word = (word ^ characters[start]) * _PRIME & 0xFFFFFFFF
        elif start:
            found[count], found[count + 1] = word * 31, word * 37 + previous_word * 41
            count += 2
            word, previous_word = _SEED, word
    for place in range(count):
        found[place] >>= 10
    return found[:count]
