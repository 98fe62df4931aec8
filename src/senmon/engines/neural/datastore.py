"""Memory without training: nearest-neighbour decoding over a tiny datastore for each sentence.

This is kNN-MT (Khandelwal et al. 2021) with the store built from a sentence's fuzzy matches (Dai et al. 2023). The
model reads each match with its approved translation, and we keep each decoder state with the token that followed.
While translating, the tokens of nearby states are mixed into the model's distribution. We weigh neighbours by the
model's opinion too, and add guards that rest on the probability and the attention that a token had in its own pair.
"""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from senmon.engines.neural.arrays import Floats, Indices, Ints
from senmon.engines.neural.inputs import Input
from senmon.engines.neural.runtime import Decoder, Forced, Prediction

NEIGHBOURS = 8
# The temperature of the neighbours' softmax over cosine distance grows with the nearest one's distance.
TEMPERATURE, WARMING = 0.03, 0.45
PLAUSIBILITY = 0.3  # the weight, in that softmax, of a token's log-probability under the model
UNLIKELY = -5.0  # below this it counts no further, or the rest of a rare word would be skipped
REACH = 0.35  # the distance at which the memory's share falls to nothing
LARGEST_SHARE = 0.95
# A rare term was unlikely in its own pair too, so it stays. A stale word has become less likely, so it goes.
STALE_DROP = 1.5
# A token that owes this share of its attention to words that the sentence lacks has to be likely by itself.
ORPHANED, LIKELY = 0.5, -2.5
MISALIGNED = -3.0  # the mean log-probability below which a pair is no translation
SILENCING = 0.5  # the attention on a doubted token, as a share of the most attended one's, that silences the memory
# The model's own best tokens gain up to this much log-probability from entries within this wider reach.
FAVOUR, FAVOUR_REACH = 0.5, 0.8
_CACHED_NUMBERS = 16_000_000  # in the states of the pairs that are kept for reuse

Pair = tuple[Input, tuple[int, ...]]


class Entries(NamedTuple):
    keys: Floats  # [entries, width], of unit length
    tokens: Indices
    least: Floats  # the log-probability under the model that each token needs now


class Datastore(NamedTuple):
    entries: Entries
    words: Sequence[int]  # the source positions on which attention means something
    doubted: Sequence[int]  # those on which the memory has no say
    breadth: int  # how many of a row's best tokens may be favoured; a batch may have more, for other sentences

    def steer(self, decoder: Decoder, prediction: Prediction, rows: slice) -> None:
        keys, tokens, least = self.entries
        heeding = np.arange(rows.start, rows.stop)
        if self.doubted and prediction.attention is not None:
            attention = prediction.attention[rows]
            heeding = heeding[attention[:, self.doubted].max(1) < SILENCING * attention[:, self.words].max(1)]
        table = _distances(np.ascontiguousarray(prediction.states), heeding, keys)
        among, entries = np.nonzero(table < REACH)
        if len(among):
            near, offered, distances = heeding[among], tokens[entries], table[among, entries]
            now = decoder.log_probabilities(near, offered)
            distances[now < least[entries]] = np.inf
            _mix(near, offered, distances, now, prediction.tokens, prediction.log_probabilities)
        if not self.doubted:
            _favour(heeding, table, tokens, self.breadth, prediction.tokens, prediction.log_probabilities)


@njit(cache=True, nogil=True, fastmath=True)
def _distances(states: Floats, rows: Indices, keys: Floats) -> Floats:
    """[rows, entries], by cosine."""
    distances = np.empty((len(rows), len(keys)), np.float32)
    for index, row in enumerate(rows):
        state = states[row]
        length = np.sqrt(np.sum(state * state)) + 1e-6
        for entry in range(len(keys)):
            key, product = keys[entry], np.float32(0)
            for i in range(len(state)):
                product += state[i] * key[i]
            distances[index, entry] = 1 - product / length
    return distances


@njit(cache=True, nogil=True)
def _mix(rows: Indices, offered: Indices, distances: Floats, now: Floats, tokens: Ints, scores: Floats) -> None:
    """Rewrite rows' best tokens and scores, given each neighbour's row, token, distance and score under the model."""
    end = 0
    while end < len(rows):
        start, row = end, rows[end]
        while end < len(rows) and rows[end] == row:
            end += 1
        nearest = start + np.argsort(distances[start:end])[:NEIGHBOURS]
        share = min(1 - distances[nearest[0]] / REACH, LARGEST_SHARE)
        if share <= 0:
            continue
        temperature = TEMPERATURE + WARMING * distances[nearest[0]]
        weights = np.exp(PLAUSIBILITY * np.maximum(now[nearest], UNLIKELY) - distances[nearest] / temperature)
        weights *= share / weights.sum()
        unaided = scores[row, 0]
        for column in range(scores.shape[1]):
            scores[row, column] += np.log(1 - share)
        for each in nearest:
            mixed = (1 - share) * np.exp(now[each]) + 1e-30
            for i, other in enumerate(nearest):
                mixed += weights[i] * (offered[other] == offered[each])
            _promote(offered[each], np.log(mixed), tokens[row], scores[row])
        # Where the memory only disagrees, the row must not sink, or the search would favour rows that leave the text.
        lift = max(unaided - scores[row, 0], 0)
        for column in range(scores.shape[1]):
            scores[row, column] += lift


@njit(cache=True, nogil=True)
def _favour(rows: Indices, distances: Floats, stored: Indices, breadth: int, tokens: Ints, scores: Floats) -> None:
    """Reward each of the rows' best tokens for how near the nearest entry with that token is."""
    for index, row in enumerate(rows):
        for column in range(min(breadth, tokens.shape[1])):  # a token that rises passes only those already seen
            token, nearest = tokens[row, column], FAVOUR_REACH
            for entry in range(len(stored)):
                if stored[entry] == token:
                    nearest = min(nearest, distances[index, entry])
            _promote(token, scores[row, column] + FAVOUR * (1 - nearest / FAVOUR_REACH), tokens[row], scores[row])


@njit(inline="always")
def _promote(token: int, score: float, tokens: Ints, scores: Floats) -> None:
    """Raise a token's score in a list of the best, which it enters if it has earned a place."""
    place = 0
    while place < len(tokens) - 1 and tokens[place] != token:
        place += 1
    if score > scores[place]:
        while place and scores[place - 1] < score:
            tokens[place], scores[place] = tokens[place - 1], scores[place - 1]
            place -= 1
        tokens[place], scores[place] = token, score


class Reader:
    """Turns pairs into entries for one model. That costs half as much as translating them, so recent ones are kept."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._recent: OrderedDict[Pair, Forced] = OrderedDict()
        self._size = 0

    def entries(
        self, matches: Sequence[tuple[Input, Sequence[int]]], source: Input, decoder: Decoder
    ) -> Entries | None:
        parts, same, present = [], [], set(source.tokens)
        for (own, target), forced in self._read([(a, tuple(b)) for a, b in matches], decoder).items():
            if forced.log_probabilities.mean() > MISALIGNED:
                owed = forced.attention[:, [token not in present for token in own.tokens[own.text]]].sum(axis=1)
                least = np.maximum(forced.log_probabilities - STALE_DROP, np.where(owed > ORPHANED, LIKELY, -np.inf))
                parts.append(Entries(forced.states, np.array(target), least))
                if own.tokens == source.tokens:
                    same.append(parts[-1])
        if same:  # they differed at most in numbers or codes, so others could only distract
            return Entries(*map(np.concatenate, zip(*same, strict=True)))
        return Entries(*map(np.concatenate, zip(*parts, strict=True))) if parts else None

    def _read(self, pairs: list[Pair], decoder: Decoder) -> dict[Pair, Forced]:
        with self._lock:
            read = {pair: self._recent[pair] for pair in pairs if pair in self._recent}
        if unread := [pair for pair in pairs if pair not in read]:
            for pair, (states, log_probabilities, attention) in zip(unread, decoder.force(unread), strict=True):
                keys = states / (np.linalg.norm(states, axis=1, keepdims=True) + 1e-6)
                sharp = attention[:, pair[0].text] ** 2 + 1e-12  # attention spills onto neighbours
                read[pair] = Forced(keys, log_probabilities, sharp / sharp.sum(axis=1, keepdims=True))
        with self._lock:
            for pair, forced in read.items():
                self._size += 0 if pair in self._recent else forced.states.size
                self._recent[pair] = forced
                self._recent.move_to_end(pair)
            while self._size > _CACHED_NUMBERS:
                self._size -= self._recent.popitem(last=False)[1].states.size
        return {pair: read[pair] for pair in pairs}  # in an order that does not depend on the cache
