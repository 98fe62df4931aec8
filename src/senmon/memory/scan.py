"""The inner loops of the fuzzy search.

Two sentences that share `s` words, repeats counted, score at most `s / longer length`. Counting shared words is
cheap, so the edit distance is computed only for the few rows whose bound could still reach the best ones so far.
The result is that of comparing every row.
"""

from typing import Any

import numpy as np
from numba import njit
from numba.extending import intrinsic
from numpy.typing import NDArray

Words = NDArray[np.uint32]  # hashes
Bits = NDArray[np.uint64]
Integers = NDArray[np.int64]

FREQUENT = 128  # keys that are a bit in every row, since their lists of rows would be the longest
_ONE = np.uint64(1)


def _population_count(_context: Any, bits: Any) -> Any:
    return bits(bits), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


_count_bits: Any = intrinsic(_population_count)  # one instruction, which Numba has no name for


@njit(cache=True, nogil=True)
def keys_of(words: Words, starts: Integers) -> Words:
    """Make each repeat of a word in a row a key of its own, so that shared keys count shared words."""
    keys = words.copy()
    for row in range(len(starts) - 1):
        for position in range(starts[row], starts[row + 1]):
            repeats = 0
            for earlier in range(starts[row], position):
                repeats += words[earlier] == words[position]
            keys[position] += repeats * 0x9E3779B1
    return keys


@njit(cache=True, nogil=True)
def _edit_distance(row: Words, length: int, slots: Words, places: Bits, state: Bits) -> int:
    """Levenshtein distance to the query, 64 of its words at a time (Myers 1999, in the form of Hyyrö 2003)."""
    blocks = places.shape[1]
    for block in range(blocks):
        state[0, block], state[1, block] = ~np.uint64(0), 0
    distance = length
    last = np.uint64((length - 1) % 64)
    for word in row:
        slot = _slot(slots, word)
        carry_up, carry_down = _ONE, np.uint64(0)
        up = down = np.uint64(0)
        for block in range(blocks):
            rises, falls = state[0, block], state[1, block]
            equal = places[slot, block] | carry_down
            diagonal = (((equal & rises) + rises) ^ rises) | equal | falls
            up, down = falls | ~(diagonal | rises), diagonal & rises
            shifted = up << _ONE | carry_up
            state[0, block] = down << _ONE | carry_down | ~(diagonal | shifted)
            state[1, block] = shifted & diagonal
            carry_up, carry_down = up >> np.uint64(63), down >> np.uint64(63)
        distance += int(np.int64(up >> last & _ONE) - np.int64(down >> last & _ONE))
    return distance


@njit(inline="always")
def _slot(slots: Words, word: np.uint32) -> np.uint64:
    """Where an open-addressed table holds a word, or would. No word hashes to zero."""
    mask = np.uint64(len(slots) - 1)
    slot = np.uint64(word) & mask
    while (slots[slot] != 0) & (slots[slot] != word):
        slot = (slot + _ONE) & mask
    return slot


@njit(cache=True, nogil=True)
def best_rows(
    query: Words,
    query_keys: Words,
    floor: float,
    limit: int,
    ids: Integers,
    words: Words,
    length_rows: Integers,
    length_words: Integers,
    keys: Words,
    key_bits: NDArray[np.int16],
    key_starts: Integers,
    key_rows: NDArray[np.uint32],
    row_bits: Bits,
) -> tuple[NDArray[np.float64], Integers]:
    """The scores and ids of the best rows, best first; of equal ones the highest id. `Shard` explains the arrays."""
    length = len(query)
    shared = np.zeros(len(ids), np.uint16)
    bits = np.zeros(FREQUENT // 64, np.uint64)
    for key in query_keys:
        place = np.searchsorted(keys, key)
        if place < len(keys) and keys[place] == key:
            if key_bits[place] >= 0:
                bits[key_bits[place] // 64] |= _ONE << np.uint64(key_bits[place] % 64)
            for row in key_rows[key_starts[place] : key_starts[place + 1]]:
                shared[row] += 1

    size = 64
    while size < 16 * length:
        size *= 2
    slots = np.zeros(size, np.uint32)
    places = np.zeros((size, (length + 63) // 64), np.uint64)
    state = np.zeros((2, places.shape[1]), np.uint64)
    for position in range(length):
        slot = _slot(slots, query[position])
        slots[slot] = query[position]
        places[slot, position // 64] |= _ONE << np.uint64(position % 64)

    scores = np.zeros(limit, np.float64)
    found = np.zeros(limit, np.int64)
    for place in range(limit):
        scores[place], found[place] = floor, -1
    low_bits, high_bits = bits[0], bits[1]
    # Rows of about the query's length come first: they raise the bar soonest.
    for step in range(2 * max(length, len(length_rows))):
        other = length + (step + 1) // 2 if step % 2 else length - step // 2
        longer = max(length, other)
        if not 0 < other < len(length_rows) - 1 or 100 * min(length, other) / longer < scores[-1]:
            continue
        first = length_rows[other]
        needed = np.uint64(max(1, int(np.ceil(scores[-1] * longer / 100 - 1e-9))))
        for row in range(np.uint64(first), np.uint64(length_rows[other + 1])):
            common = shared[row] + _count_bits(row_bits[row, 0] & low_bits) + _count_bits(row_bits[row, 1] & high_bits)
            if common < needed or (100 * float(common) / longer <= scores[-1] and ids[row] < found[-1]):
                continue
            start = length_words[other] + (np.int64(row) - first) * other
            score = 100 * (longer - _edit_distance(words[start : start + other], length, slots, places, state)) / longer
            place = limit
            while (
                score
                and place
                and (score > scores[place - 1] or (score == scores[place - 1] and ids[row] > found[place - 1]))
            ):
                place -= 1
                if place + 1 < limit:
                    scores[place + 1], found[place + 1] = scores[place], found[place]
            if place < limit:
                scores[place], found[place] = score, ids[row]
            needed = np.uint64(max(1, int(np.ceil(scores[-1] * longer / 100 - 1e-9))))
    return scores, found
