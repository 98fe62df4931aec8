"""One step of a constrained sentence, compiled: which tokens may follow each row, and what they do for its phrases.

A state has a few planes of integers, with a column for each text, or for each phrase, of the sentence's Table.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from senmon.engines.neural.arrays import Floats, Indices, Ints
from senmon.engines.neural.int8.compiler import inline

Flags = NDArray[np.bool_]
Scores = NDArray[np.float64]

BANNED = -1  # in place of a text's phrase
OWED, SETTLED = -2, -1  # in place of a phrase's room
_ATTENTION_TO_START = 0.5  # on a phrase's source tokens together, as a share of the most attended word's
_APPENDING = 10.0  # the cost of each phrase that is added to a sentence which the model had finished without it


class Plane(IntEnum):
    MATCHED = 0  # how many letters of each text the translation ends with
    BEGUN = 1  # whether they began at a fitting place
    NEXT_TOKEN = 2  # the one that takes each text further; after the required texts comes the end of sentence
    ROOM = 3  # for each phrase, how many more letters its word may take
    APPENDED = 4  # in the first column


_MATCHED, _BEGUN, _NEXT_TOKEN, _ROOM, _APPENDED = map(int, Plane)
PLANES = len(Plane)


class Pieces(NamedTuple):
    letters: Ints  # of all target tokens, end to end
    starts: Indices
    eos: int


class Table(NamedTuple):
    """Required texts come longest first, then banned ones. The first four fields have a Spelling in each row."""

    letters: Ints
    fallback: Ints
    next_token: Ints
    tokens_left: Ints
    lengths: Ints
    phrases: Ints  # the one that each text would meet
    costs: Ints  # of each phrase: the tokens of its longest text
    endings: Ints  # the room that it has once it is written
    rivals: Flags  # [phrases, phrases]
    places: Flags  # [1 + phrases, source tokens]: all the words, then each phrase's own


@njit(cache=True, nogil=True)
def extend(
    table: Table,
    pieces: Pieces,
    states: Ints,
    tokens: Ints,
    scores: Scores,
    attention: Floats,
    step: int,
    steps_left: int,
    best_finished: float,
    margin: float,
) -> tuple[Indices, Indices, Scores, Indices, Ints]:
    """The rows' candidates: each one's row, token, score, bank and state.

    A row of `tokens` has the model's best, then the next token of each required text, then the end of sentence.
    `scores` has the row's total after each. `attention` may be empty.
    """
    width, total = states.shape[2], 0
    for cost in table.costs:
        total += cost
    first_forced = last = tokens.shape[1] - 1
    for phrase in table.phrases:
        first_forced -= phrase != BANNED
    rows, chosen, banks = np.empty(tokens.size, np.intp), np.empty(tokens.size, np.intp), np.empty(tokens.size, np.intp)
    totals, after = np.empty(tokens.size), np.empty((tokens.size, PLANES, width), np.int32)
    fitting, count = np.empty(width, np.bool_), 0
    for row in range(len(states)):
        state, first = states[row], count
        whole, saved, is_writing = _debt(table, state)
        would_stop = whole > 0 and tokens[row, 0] == pieces.eos
        for is_last_resort in (False, True):  # if nothing may follow, go on to what is owed, or stop
            hurried = whole > 0 and (is_last_resort or would_stop or whole - saved >= steps_left)
            _find_fitting(table, state, attention, row, hurried, is_writing, fitting)
            for column in range(last + is_last_resort):
                token, is_forced = tokens[row, column], False
                for text in range(len(table.phrases)):
                    is_forced |= fitting[text] and state[_NEXT_TOKEN, text] == token
                is_offered = column == last or (column < first_forced and not would_stop)
                is_new = True
                for other in range(first, count if column >= first_forced else first):
                    is_new &= chosen[other] != token
                if not (is_new and (is_forced or is_offered) and scores[row, column] > -np.inf):
                    continue
                if token == pieces.eos and (whole > 0 or step == 1):
                    continue
                if not _write(table, pieces, state, token, fitting, after[count]):
                    continue
                owed, saving, _ = _debt(table, after[count])
                if owed > 0 and owed - saving >= steps_left and not is_forced:
                    continue
                appends = hurried and is_forced and not is_writing
                after[count, _APPENDED, 0] |= appends
                rows[count], chosen[count], banks[count] = row, token, total - owed + max(saving, 0)
                totals[count] = scores[row, column] - _APPENDING * (appends and would_stop)
                count += 1
            if count > first:
                break

    best = np.empty(total + 2)  # the score to beat in each bank: its own best, or a higher one's
    for bank in range(total + 2):
        best[bank] = best_finished
    for each in range(count):
        best[banks[each]] = max(best[banks[each]], totals[each])
    for bank in range(total, -1, -1):
        best[bank] = max(best[bank], best[bank + 1])
    kept = 0
    for each in range(count):
        if totals[each] > best[banks[each]] - margin:
            rows[kept], chosen[kept], totals[kept], banks[kept] = rows[each], chosen[each], totals[each], banks[each]
            _copy(after[each], after[kept])
            kept += 1
    return rows[:kept], chosen[:kept], totals[:kept], banks[:kept], after[:kept]


@inline
def _is_owed(table: Table, state: Ints, text: int) -> bool:
    return bool(table.phrases[text] != BANNED and state[_ROOM, table.phrases[text]] == OWED)


@inline
def _debt(table: Table, state: Ints) -> tuple[int, int, bool]:
    """The tokens of the phrases that are owed, how many of them a text under way has saved, and whether one is."""
    whole, saved, is_writing = 0, 0, False
    for phrase in range(len(table.costs)):
        whole += table.costs[phrase] * (state[_ROOM, phrase] == OWED)
    for text in range(len(table.phrases)):
        if state[_BEGUN, text]:
            saving = table.costs[table.phrases[text]] - table.tokens_left[text, state[_MATCHED, text]]
            saved, is_writing = max(saved, saving) if is_writing else saving, True
    return whole, saved, is_writing


@inline
def _find_fitting(
    table: Table, state: Ints, attention: Floats, row: int, hurried: bool, is_writing: bool, fitting: Flags
) -> None:
    """Mark the texts that may go on or begin. In a hurry, one is finished before another begins, wherever that is."""
    most, width = 0.0, min(table.places.shape[1], attention.shape[1])
    for place in range(width):
        most = max(most, attention[row, place] * table.places[0, place])
    for text in range(len(table.phrases)):
        fitting[text] = state[_BEGUN, text] != 0
        if _is_owed(table, state, text) and not fitting[text] and not (hurried and is_writing):
            share, is_placed = 0.0, False
            for place in range(width):
                if table.places[1 + table.phrases[text], place]:
                    share, is_placed = share + attention[row, place], True
            fitting[text] = hurried or not is_placed or share >= _ATTENTION_TO_START * most


@inline
def _write(table: Table, pieces: Pieces, before: Ints, token: int, fitting: Flags, state: Ints) -> bool:
    """Fill in the state after one more token. Return false if that writes a banned text."""
    _copy(before, state)
    texts = len(table.phrases)
    for index in range(pieces.starts[token], pieces.starts[token + 1] if token != pieces.eos else 0):
        letter, is_any_whole = pieces.letters[index], False
        for phrase in range(len(table.costs)):
            room = state[_ROOM, phrase]
            if room >= 0:
                state[_ROOM, phrase] = SETTLED if letter < 0 else room - 1 if room else OWED
        for text in range(texts):
            state[_MATCHED, text] = _matched_after(table, text, state[_MATCHED, text], letter)
            if state[_MATCHED, text] == table.lengths[text]:
                if table.phrases[text] == BANNED:
                    return False
                is_any_whole = True
        if is_any_whole:
            _claim(table, state, fitting)
    for text in range(texts):
        matched = state[_MATCHED, text]
        matched = table.fallback[text, matched] if matched == table.lengths[text] else matched
        state[_MATCHED, text] = matched
        state[_BEGUN, text] = matched > 0 and fitting[text] and _is_owed(table, state, text)
        state[_NEXT_TOKEN, text] = table.next_token[text, matched * state[_BEGUN, text]]
    return True


@inline
def _matched_after(table: Table, text: int, matched: int, letter: int) -> int:
    while table.letters[text, matched] != letter:  # a whole text is followed by a zero, which no letter is
        if matched == 0:
            return 0
        matched = table.fallback[text, matched]
    return matched + 1


@inline
def _claim(table: Table, state: Ints, fitting: Flags) -> None:
    """Meet the phrases whose text has just become whole, those that fit this place first."""
    texts = len(table.phrases)
    for fits in (True, False):
        for text in range(texts):
            length, phrase = table.lengths[text], table.phrases[text]
            if fitting[text] != fits or state[_MATCHED, text] != length or not _is_owed(table, state, text):
                continue
            is_part = False  # "brake" may only be on the way to "brake pad"
            for other in range(texts):
                if fitting[other] and _is_owed(table, state, other) and table.rivals[phrase, table.phrases[other]]:
                    is_part |= length <= state[_MATCHED, other] < table.lengths[other]
            if not is_part:
                state[_ROOM, phrase] = table.endings[phrase]
                for other in range(texts):
                    if table.phrases[other] != BANNED and table.rivals[phrase, table.phrases[other]]:
                        state[_MATCHED, other] = 0


@inline
def _copy(state: Ints, copy: Ints) -> None:
    for plane in range(PLANES):
        for column in range(state.shape[1]):
            copy[plane, column] = state[plane, column]
