"""Which two of a file's languages are the source and the target."""

from collections.abc import Sequence

from senmon.documents.bitext import more_exact
from senmon.errors import LanguageError, UsageError
from senmon.exchange.entries import Languages
from senmon.text.languages import choose, serves


class Sides:
    """Decides unit by unit, since a file that is streamed shows its languages only gradually."""

    def __init__(self, wanted: Languages, name: str) -> None:
        self._wanted = wanted
        self._name = name
        self._decided: dict[tuple[tuple[str, ...], str | None], tuple[str | None, str | None]] = {}
        self._targets: set[str] = set()

    def among(self, offered: tuple[str, ...], original: str | None) -> tuple[str | None, str | None]:
        """The offered tags to take, or None for a missing side. `original` is the file's own source language."""
        if (sides := self._decided.get((offered, original))) is None:
            sides = self._decided[offered, original] = self._decide(offered, original)
        return sides

    def labels(self, source: str | None, target: str | None) -> tuple[str | None, str | None]:
        """The tags to store. A file's plain pt is pt-BR if the user says so."""
        wanted = self._wanted
        return (
            more_exact(source, wanted.source) if wanted.source else source,
            more_exact(target, wanted.target) if wanted.target else target,
        )

    def check_found(self) -> None:
        """After the last unit: a language that the user named and no unit has is a mistake, not a row of skips."""
        present = sorted({tag for offered, _ in self._decided for tag in offered})
        for wanted in self._wanted.source, self._wanted.target:
            if wanted and present and not any(serves(tag, wanted) for tag in present):
                raise LanguageError(
                    f"{self._name} has no text in {wanted}, only in {', '.join(present)}. Check --from and --to."
                )

    def _decide(self, offered: Sequence[str], original: str | None) -> tuple[str | None, str | None]:
        wanted = self._wanted
        if wanted.source:
            source = choose(offered, wanted.source, self._name)
        else:
            taken = choose(offered, wanted.target, self._name) if wanted.target else None
            others = [tag for tag in offered if tag != taken]
            source = choose(others, original, self._name) if original else None
            if not source and (not original or (taken and serves(taken, original))):
                source = self._only(others, "--from") if taken else next(iter(others), None)
        others = [tag for tag in offered if tag != source]
        if not wanted.target:
            return source, self._only(others, "--to") if source else None
        target = choose(others, wanted.target, self._name)
        if source and target:
            self._targets.add(target)
            if not all(serves(tag, target) for tag in self._targets):
                choose(self._targets - {wanted.target}, wanted.target, self._name)  # raises: pt-BR and pt-PT for pt
        return source, target

    def _only(self, tags: Sequence[str], option: str) -> str | None:
        if len(tags) > 1:
            raise UsageError(f"{self._name} holds {' and '.join(tags)}. Choose one with {option}.")
        return tags[0] if tags else None
