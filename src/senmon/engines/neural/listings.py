"""The entries of catalogue.toml."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from senmon.engines.neural.language_codes import can_write, same_language


@dataclass(frozen=True, slots=True)
class Listing:
    name: str
    sources: Sequence[str]
    targets: Sequence[str]  # languages, or the tokens that ask for them
    licence: str
    revision: str | None = None

    @property
    def tokens(self) -> list[str]:
        return [target for target in self.targets if target.startswith(">>")]

    def translates(self, source: str, target: str) -> bool:
        reads = any(same_language(code, source) for code in self.sources)
        return reads and any(can_write(code, target) for code in self.targets)


@cache
def listings() -> tuple[Listing, ...]:
    """Every listed model, each default before its alternatives."""
    catalogue = tomllib.loads(files("senmon.engines.neural").joinpath("catalogue.toml").read_text(encoding="utf-8"))
    return tuple(Listing(**entry) for entry in catalogue["models"])


def listing_of(name: str) -> Listing | None:
    """The entry for a hub name, which may be in any letter case and leave out its owner."""
    name = name.lower()
    return next((entry for entry in listings() if name in (entry.name.lower(), entry.name.lower().split("/")[1])), None)
