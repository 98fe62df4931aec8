"""A back-off model as two flat arrays, and the queries on them.

Every n-gram is a node. Node 0 is the empty one; the others follow by order, then by context, then by word, so a
node's children lie side by side. A *state* is the node of the longest end of the history that can still change a
score. It is one integer, and hypotheses with equal states can be recombined.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

from senmon.errors import ModelError
from senmon.ngram.vocabulary import END, START, Tokens

ROOT = 0  # the state that knows no history

NODE = np.dtype([("word", "<i4"), ("log_prob", "<f4"), ("next_state", "<i4")])
CONTEXT = np.dtype([("first_child", "<i4"), ("backoff", "<f4"), ("shorter_state", "<i4")])
_MOST_NODES = np.iinfo(np.int32).max

Function = TypeVar("Function", bound=Callable[..., Any])


class Level(NamedTuple):
    """The n-grams of one order, sorted by context and word. Unigrams list the whole vocabulary. Logs are base 10."""

    contexts: NDArray[np.int32]  # each one's row in the level below, without its last word
    words: NDArray[np.int32]
    log_probs: NDArray[np.float32]
    backoffs: NDArray[np.float32]


class Trie(NamedTuple):
    """What a Numba function takes in order to call `advance`."""

    nodes: NDArray[np.void]
    contexts: NDArray[np.void]  # for the nodes below the highest order, and one more to end the last one's children


def build(levels: Sequence[Level]) -> Trie:
    starts = np.cumsum([0, 1, *(len(level.words) for level in levels)])  # where each order begins, from order 0
    if starts[-1] > _MOST_NODES:
        raise ModelError(f"A language model holds at most {_MOST_NODES:,} n-grams. Use a lower order or less text.")
    trie = Trie(np.zeros(starts[-1], NODE), np.zeros(starts[-2] + 1, CONTEXT))
    for order, level in enumerate(levels, 1):
        parents, own = slice(*starts[order - 1 : order + 1]), slice(*starts[order : order + 2])
        trie.nodes["word"][own], trie.nodes["log_prob"][own] = level.words, level.log_probs
        children = np.bincount(level.contexts, minlength=parents.stop - parents.start)
        trie.contexts["first_child"][parents] = own.start + children.cumsum() - children
        if order < len(levels):
            trie.contexts["backoff"][own] = level.backoffs
    trie.contexts["first_child"][-1] = starts[-1]
    _link(trie)
    # Numba compiles once for read-only arrays, as mapped ones are, and would compile again for others.
    trie.nodes.flags.writeable = trie.contexts.flags.writeable = False
    return trie


def _inlined(function: Function) -> Function:
    """Without the runtime (_nrt), a query counts no references to the arrays, which would double its time."""
    options: dict[str, Any] = {"forceinline": True, "_nrt": False}
    return cast(Function, njit(cache=True, nogil=True, **options)(function))


@_inlined
def advance(trie: Trie, state: int, word: int) -> tuple[float, int]:
    """The log10 probability of a word in a state, and the state after it."""
    nodes, contexts = trie
    backoff = 0.0
    while state != ROOT:
        low = contexts[state]["first_child"]
        size = contexts[state + 1]["first_child"] - low
        while size > 1:  # a binary search with no branch to mispredict
            half = size >> 1
            low += half * (nodes[low + half]["word"] <= word)
            size -= half
        if size and nodes[low]["word"] == word:
            break
        backoff += contexts[state]["backoff"]
        state = contexts[state]["shorter_state"]
    else:
        low = 1 + word
    return backoff + nodes[low]["log_prob"], nodes[low]["next_state"]


@njit(cache=True, nogil=True)
def sentence_start(trie: Trie) -> int:
    state: int = trie.nodes[1 + START]["next_state"]
    return state


@njit(cache=True, nogil=True)
def score_sentences(trie: Trie, tokens: Tokens) -> NDArray[np.float64]:
    """The log10 probability of each sentence, its end included."""
    totals = np.zeros(len(tokens) // 2 + 1)
    sentence, state = 0, ROOT
    for word in tokens:
        if word == START:
            state = sentence_start(trie)
        else:
            log_prob, state = advance(trie, state, word)
            totals[sentence] += log_prob
            sentence += word == END
    return totals[:sentence].copy()


@njit(cache=True, nogil=True)
def _link(trie: Trie) -> None:
    """Fill in the states, as Aho-Corasick finds its failure links, since a pruned model may lack an n-gram's end."""
    nodes, contexts = trie
    for parent in range(len(contexts) - 1):
        for node in range(contexts[parent]["first_child"], contexts[parent + 1]["first_child"]):
            shorter = ROOT
            if parent != ROOT:
                shorter = advance(trie, contexts[parent]["shorter_state"], nodes[node]["word"])[1]
            nodes[node]["next_state"] = shorter
            if node < len(contexts) - 1:
                contexts[node]["shorter_state"] = shorter
                if contexts[node]["backoff"] or contexts[node]["first_child"] < contexts[node + 1]["first_child"]:
                    nodes[node]["next_state"] = node
