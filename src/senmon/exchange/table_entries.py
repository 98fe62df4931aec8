"""What the lines of a table mean, in a memory and in a glossary."""

import re
from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter

from senmon.documents.document import Skip
from senmon.exchange.columns import Layout, meaning, vocabulary
from senmon.exchange.entries import Entry, GlossaryRow
from senmon.exchange.tables import Line
from senmon.glossary.terms import Status, Term
from senmon.memory.exact import parse_pair
from senmon.memory.pairs import Pair

# A note such as "×ユーザ、ユーザ様（old style）" bans words, as Japanese style guides do; "3 × 4" does not.
_CROSSED_OUT = re.compile(r"(?:^× ?|(?<=\s)×)([^\s\d（(][^（(]*)")
_MARKS = re.compile("[|;]")  # between synonyms
_PLAIN_ROLES = "source", "target", "status", "note"
_ACCEPTED: dict[str | None, Status] = {"required": Status.REQUIRED, "preferred": Status.PREFERRED}
_ENTITY = re.compile(r"&#?\w+;")


def as_pairs(lines: Iterable[Line | Entry]) -> Iterator[Entry]:
    for line in lines:
        if not isinstance(line, Line):
            yield line
            continue
        source, target, status = line.get("source"), line.get("target"), line.get("status")
        if not source or not target:
            yield Skip(line.place, f"the {'target' if source else 'source'} is empty")
        elif status and meaning("statuses", status) in ("banned", "draft"):
            yield Skip(line.place, f"its status is {status}")
        else:
            yield Pair(*parse_pair(source, target), *line.languages, line.get("context"))


def as_terms(lines: Iterable[Line | Entry], *, comments: bool = False) -> Iterator[Entry]:
    """With `comments`, any line that starts with # is one, as in OmegaT's glossaries."""
    layout = None
    for line in lines:
        if isinstance(line, Pair):
            term = Term(str(line.source), str(line.target), origin=line.origin)
            yield GlossaryRow(term, line.source_language, line.target_language)
        elif not isinstance(line, Line):
            yield line
        elif not (comments and line.cells[0].startswith("#")):
            if line.layout is not layout:
                layout, plain_term = line.layout, _plain_reader(line.layout)
            for found in [plain] if (plain := plain_term(line.cells)) else _terms_of(line):
                yield GlossaryRow(found, *line.languages, line.place) if isinstance(found, Term) else found


def _plain_reader(layout: Layout) -> Callable[[list[str]], Term | None]:
    """A shortcut for the rows that `_terms_of` would make one accepted term of, which are most of a large glossary."""
    columns, absent = layout.columns, [layout.width]
    if any(len(columns.get(role, absent)) > 1 for role in _PLAIN_ROLES):
        return lambda cells: None
    texts = itemgetter(*(columns.get(role, absent)[0] for role in _PLAIN_ROLES))
    lists = [index for role in ("synonyms", "banned", "keep") for index in columns.get(role, ())]
    remarks = [] if "status" in columns else [*columns.get("note", ()), *columns.get("unknown", ())]
    padding = [""] * (layout.width + 1)

    def read(cells: list[str]) -> Term | None:
        padded = cells + padding
        source, target, label, note = texts(padded)
        if not (source and target) or len(cells) > layout.width or _MARKS.search(source + target) or "×" in note:
            return None
        if lists and any(map(padded.__getitem__, lists)):
            return None
        if remarks and any(padded[index] and meaning("statuses", padded[index]) for index in remarks):
            return None
        status = _ACCEPTED.get(meaning("statuses", label))
        return Term(source, target, status, note) if status else None

    return read


def _terms_of(line: Line) -> Iterator[Term | Skip]:
    label, note = _label_and_note(line)
    status = meaning("statuses", label)
    if status not in ("required", "preferred", "banned", "keep"):
        known = "" if status else ", and not required, preferred, banned or do not translate"
        yield Skip(line.place, f"its status is {label}{known}")
        return
    source, target = line.get("source"), line.get("target")
    sources = _synonyms(line.all("source"), target)
    if status == "keep" and sources:
        yield from (Term(each, each, note=note) for each in sources)
        return
    targets = _synonyms(line.all("target") + line.all("synonyms"), source)
    banned = _synonyms([cell for cell in line.all("banned") if not _is_yes(cell) and not _is_no(cell)], source)
    banned += [word.strip() for run in _CROSSED_OUT.findall(note) for word in re.split("[、,，×]", run) if word.strip()]
    if status == "banned":
        targets, banned = [], targets + banned
    if (targets and not sources) or not (targets or banned):
        yield Skip(line.place, f"the {'target' if sources else 'source'} is empty")
        return
    for each in sources or [""]:
        yield from (Term(each, word, Status(status), note) for word in targets)
        yield from (Term(each, word, Status.BANNED, "" if targets else note) for word in banned)


def _label_and_note(line: Line) -> tuple[str, str]:
    """The words for the row's status. With no column for it, any remark that reads as a status is one."""
    label, note = line.get("status"), line.get("note")
    if "status" not in line.layout.columns:
        stated = [cell for cell in line.remarks() if cell and meaning("statuses", cell)]
        label = min(stated, key=lambda cell: meaning("statuses", cell) == "required", default="")
        note = "" if note in stated else note
    return next((role for role in ("banned", "keep") if _is_yes(line.get(role))), label), note


def _synonyms(cells: list[str], other_side: str) -> list[str]:
    """Split at | and ;, unless the other side has the same mark, which makes it part of the term."""
    for mark in "|;":
        if mark not in other_side:
            cells = [word for cell in cells for word in _split(cell, mark)]
    return list(dict.fromkeys(word for cell in cells if (word := cell.strip())))


def _split(cell: str, mark: str) -> list[str]:
    """A mark inside brackets, or at the end of an entity such as `&amp;`, separates nothing."""
    words = cell.split(mark)
    is_list = all(word.count("(") == word.count(")") for word in words) and not _ENTITY.search(cell)
    return words if is_list else [cell]


def _is_yes(cell: str) -> bool:
    return cell.lower() in vocabulary()["yes"]


def _is_no(cell: str) -> bool:
    return cell.lower() in vocabulary()["no"]
