"""Markdown: CommonMark, with GitHub's tables, strikethrough, task lists, footnotes and alerts.

markdown-it says which lines a block covers, but not where its inline tokens lie. So each block is parsed again from a
copy of the file in which the marks of quotations are blanked. That copy has the file's own offsets.
"""

import re
from collections.abc import Collection, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

from markdown_it import MarkdownIt, rules_inline
from markdown_it.parser_inline import RuleFuncInlineType
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from senmon.documents import html_syntax
from senmon.documents.document import Skip
from senmon.documents.html_flow import Flow
from senmon.documents.markdown_writer import MATH, MarkdownWriter
from senmon.documents.splicing import Piece, SplicedDocument, unwrapped
from senmon.errors import InputError
from senmon.text.decoding import decode
from senmon.text.markup import Role

MAX_NESTING = 100  # each list counts twice

_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n(?![ \t]*\n).*?^(?:\1|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_FOOTNOTE = r"\[\^[^\s\[\]|]++\]"
_FOOTNOTE_DEFINITION = re.compile(rf"^([> ]*+){_FOOTNOTE}:[ \t]*", re.MULTILINE)
_AS_ITEM = "*   "  # a footnote holds its blocks as a list item does
_ADMONITION = r"""(?:!!!|\?\?\?\+?)\ |===\ (?=")"""  # MkDocs; it too holds indented blocks
_ADMONITION_START = re.compile(rf"^([> ]*+)(?={_ADMONITION})", re.MULTILINE)
_KINDS = "note|tip|hint|info|important|attention|caution|warning|danger|error|details|seealso|admonition"
_TITLE = re.compile(rf"""(?:{_ADMONITION})[\w -]*"([^<]+)"|:::+\w+\[([^<]+)\]|:::+ ?\{{?(?:{_KINDS})\}}? +([^<{{]+)""")
_MYST_ADMONITION = re.compile(rf"\{{(?:{_KINDS})\}}")
_MDX_STATEMENT = re.compile(r"""import (?:[\w\s,*{}$]+ from )?["']|export (?:const|let|function|default|[{*]) """)
_LABEL = re.compile(r"\[[ xX]\](?=\s)|\[![A-Za-z]+\][+-]?(?![(\[])")  # of a task or an alert
_CELL = re.compile(r"(?:\\\||[^|\n])++")
# An output may need another spelling of emphasis than its source, and must still read back with the same codes.
_EMPHASIS = {"_": "*", "__": "**"} | {
    f"<{slash}{tag}>": mark for tag, mark in [("em", "*"), ("strong", "**"), ("s", "~~")] for slash in ("", "/")
}
# Common extensions, which pass through as they are.
_VERBATIM = re.compile(
    rf"""(?P<word>{MATH} | \{{[a-z:-]++\}}`[^`]++` | \[\[[^\[\]\n]++\]\](?![(\[]) | (?<![\w:]):[a-z+][\w+-]*+:(?![\w:]))
    | (?P<fence>(?<![^\s])(?::::|{_ADMONITION})[^\n]*+) | {_FOOTNOTE}(?!\() | \{{:?\ ?[\#.][^{{}}\n]*+\}}
    | {html_syntax.TEMPLATE}""",
    re.VERBOSE,
)


class MarkdownDocument(SplicedDocument):
    def __init__(self, data: bytes, name: str, languages: Collection[str] = ()) -> None:
        super().__init__(decode(data, name, languages), data)
        self._name = name
        self._env: dict[str, Any] = {}
        self.masked = self.text.replace("\r\n", "\n ").replace("\r", "\n").replace("\0", "\ufffd")
        blocks = list(self._blocks())
        self.masked = _blanked(self.masked, [gap for _, lines in blocks for gap in _gaps(lines)])
        self._flow = Flow(self, _EMPHASIS)
        for kind, lines in blocks:
            if kind == "html_block":
                self._read_html(lines)
            else:
                self._read_inline(kind, lines[0][0], lines[-1][1])

    def _blocks(self) -> Iterator[tuple[str, list[tuple[int, int]]]]:
        """The kind of each block that holds text, and where that text lies on each of its lines."""
        source = self.text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")
        if front_matter := _FRONT_MATTER.match(source):
            source = "\n" * front_matter[0].count("\n") + source[front_matter.end() :]
        source = _FOOTNOTE_DEFINITION.sub(rf"\1{_AS_ITEM}", source)
        source = _ADMONITION_START.sub(rf"\1{_AS_ITEM}", source)
        tokens: list[Token] = []
        _PARSER.block.parse(source, _PARSER, self._env, tokens)
        cells: Iterator[re.Match[str]] = iter(())
        for previous, token in pairwise([Token("", "", 0), *tokens]):
            if not token.map:
                continue
            if token.level >= MAX_NESTING - 1:
                raise InputError(
                    f"{self._name}:{token.map[0] + 1}: lists and quotations are nested past the limit of "
                    f"{MAX_NESTING} levels. Flatten them."
                )
            if token.type == "tr_open":
                cells = _CELL.finditer(self.masked, *self._line(token.map[0]))
            elif token.type == "fence" and _MYST_ADMONITION.match(token.info):
                self.skipped.append(Skip(f"line {token.map[0] + 1}", "the admonition is written as a code block"))
            elif not token.content.strip() or (token.level == 1 and _MDX_STATEMENT.match(token.content)):
                continue
            elif token.type == "inline" and previous.type in ("th_open", "td_open"):
                content = token.content.replace("|", "\\|")
                # No cell matches only where a table starts on a footnote's own line.
                if cell := next((cell for cell in cells if content in cell[0]), None):
                    yield "cell", [self._find(content, *cell.span())]
                else:
                    self.skipped.append(Skip(f"line {token.map[0] + 1}", "a table starts on the line of a footnote"))
            elif token.type in ("inline", "html_block"):
                lines = enumerate((line.strip(" \t") for line in token.content.split("\n")), token.map[0])
                spans = [self._find(line, *self._line(number)) for number, line in lines if line]
                kind = {"#": "heading", "-": "underlined"}.get(previous.markup[:1], "paragraph")
                yield token.type if token.type == "html_block" else kind, spans

    def _line(self, number: int) -> tuple[int, int]:
        return self.line_starts[number], self.line_starts[number + 1]

    def _find(self, content: str, start: int, end: int) -> tuple[int, int]:
        found = self.masked.rfind(content, start, end)
        return (found, found + len(content)) if found >= 0 else (start, start + len(self.masked[start:end].rstrip()))

    def _read_html(self, lines: list[tuple[int, int]]) -> None:
        self._flow.write = None
        start, end = lines[0][0], lines[-1][1]
        opener = html_syntax.TOKEN.match(self.masked, start, end)
        if opener and opener.end() == lines[0][1] and (opener["name"] or "").lower() not in html_syntax.RAW_TEXT:
            # An inline tag opens a block of HTML only while it has its line to itself.
            self._flow.add_token(opener)
            self._flow.flush()
            start = opener.end()
        self._flow.scan(start, end)
        self._flow.flush()

    def _read_inline(self, kind: str, start: int, end: int) -> None:
        if kind == "paragraph" and (label := _LABEL.match(self.masked, start, end)):
            start = label.end()
        writer = MarkdownWriter(self, _PARSER, self._env, start, end, kind)
        self._flow.write = writer.write
        depth = self._flow.depth
        tokens = iter(_PARSER.inline.parse(self.masked[start:end], _PARSER, self._env, []))
        position = start
        links: list[int] = []
        for token in tokens:
            if token.markup == "autolink":
                token = Token("verbatim", "word", 0, content=f"<{next(tokens).content}>", meta=next(tokens).meta)
            length = len(token.markup or token.content or "[" * (token.type == "link_open"))
            stop = start + token.meta["end"] if "end" in token.meta else position + length
            if token.type == "link_open":
                links.append(stop)
            self._read_token(token, position, stop, links.pop() if token.type == "link_close" else 0, writer)
            position = stop
        self._flow.flush()
        self._flow.close_to(depth)

    def _read_token(self, token: Token, start: int, end: int, label_start: int, writer: MarkdownWriter) -> None:
        flow, raw = self._flow, self.masked[start:end]
        match token.type:
            case "text" | "text_special":
                flow.add(Piece(None, start, end, token.content))
            case "softbreak":
                flow.add(Piece(None, start, end, "\n"))
            case "hardbreak":
                flow.add(Piece(Role.MARK, start, end, "<br>", "hardbreak"))
            case "html_inline" if tag := html_syntax.TOKEN.match(self.masked, start, end):
                flow.add_token(tag)
            case "link_open":
                flow.add(Piece(Role.OPEN, start, end, raw, "[", firm=True))
            case "link_close":
                flow.add(Piece(Role.CLOSE, start, end, _link_end(self.masked[label_start:start], raw), "[", firm=True))
            case "image":
                label_end = start + len(f"![{token.content}")
                ending = _link_end(token.content, self.masked[label_end:end])
                flow.add(Piece(Role.WORD, start, end, code := f"![…{ending}"))
                description = Piece(None, start + len("!["), end, _description(token))
                flow.add_inside(code, description, partial(writer.write_description, ending))
            case "verbatim" if token.tag == "fence":
                flow.flush()
                if title := _TITLE.fullmatch(self.masked, start, start + len(raw.rstrip())):
                    group = title.lastindex or 0
                    self.add([Piece(None, *title.span(group), title[group])], _write_title)
            case _ if token.nesting:
                role = Role.OPEN if token.nesting > 0 else Role.CLOSE
                flow.add(Piece(role, start, end, raw, f"*{token.tag}", firm=True))
            case _:
                flow.add(Piece(Role.MARK if token.tag == "mark" else Role.WORD, start, end, raw))


def _write_title(parts: list[str | Piece]) -> str:
    return unwrapped("".join(map(str, parts))).replace("<", "&lt;")


def _link_end(label: str, ending: str) -> str:
    """A link whose text is also the name of its reference must spell that name out once the text changes."""
    return f"][{' '.join(label.split())}]" if ending in ("]", "][]") else ending


def _description(image: Token) -> str:
    return "".join(
        _description(token) if token.children else "\n" if token.type.endswith("break") else token.content
        for token in image.children or ()
    )


def _gaps(lines: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    return ((end, start) for (_, end), (start, _) in pairwise(lines))


def _blanked(text: str, gaps: list[tuple[int, int]]) -> str:
    output: list[str] = []
    position = 0
    for start, end in gaps:
        output += text[position:start], text[start:end].replace(">", " ")
        position = end
    return "".join([*output, text[position:]])


def _verbatim(state: StateInline, silent: bool) -> bool:
    found = _VERBATIM.match(state.src, state.pos, state.posMax)
    if not found or (found["fence"] and not _starts_line(state.src, state.pos)):
        return False
    if not silent:
        kind = "fence" if found["fence"] else "word" if found["word"] or found["variable"] else "mark"
        state.push("verbatim", kind, 0).content = found[0]
    state.pos = found.end()
    return True


def _starts_line(text: str, position: int) -> bool:
    while position and text[position - 1] in " \t":
        position -= 1
    return not position or text[position - 1] == "\n"


def _noting_end(rule: RuleFuncInlineType, state: StateInline, silent: bool) -> bool:
    """Run a rule whose token does not say how much of the source it covers, and note where it ends."""
    count = len(state.tokens)
    matched = rule(state, silent)
    if matched and len(state.tokens) > count:
        state.tokens[-1].meta["end"] = state.pos
    return matched


def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING}).enable(["table", "strikethrough"])
    parser.validateLink = lambda url: True  # type: ignore[method-assign]  # a target is never text, whatever its scheme
    parser.inline.ruler.after("text", "verbatim", _verbatim)
    for name in "newline", "escape", "backticks", "link", "image", "autolink":
        parser.inline.ruler.at(name, partial(_noting_end, getattr(rules_inline, name.removesuffix("s"))))
    return parser


_PARSER = _parser()
