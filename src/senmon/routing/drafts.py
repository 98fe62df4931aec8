"""Routing through a draft translation, to domains that were taught in another language."""

from collections.abc import Mapping

import numpy as np

from senmon.routing.context import Flow
from senmon.routing.judge import Chances
from senmon.routing.router import Router
from senmon.routing.signals import SignalModel, joined


def bridged(own: Router, foreign: Router, drafts: Mapping[str, str]) -> Router:
    """A router with the domains of both. `drafts` has each text in the foreign one's language; the better case wins."""
    domains = tuple(sorted({*own.domains, *foreign.domains}))
    here, there = ([domains.index(name) for name in router.domains] for router in (own, foreign))

    def judge(text: str) -> Chances:
        odds = np.append(np.zeros(len(domains)), 1)
        for places, chances in (here, own.judge(text)), (there, foreign.judge(drafts[text])):
            odds[places] = np.maximum(odds[places], chances[:-1] / chances[-1])
        merged: Chances = odds / odds.sum()
        return merged

    flow = foreign.flow if domains == foreign.domains else Flow.usual(len(domains))
    signals = SignalModel(joined(own.signals.tallies, foreign.signals.tallies), domains)
    return Router(own.language, domains, judge, flow, signals)
