"""Stand-ins for a translator, shared by the tests of the document formats."""

from hypothesis import strategies as st

from senmon.text.markup import Markup, Role

_SYNTAX = (
    "< > & &amp; &#65; <b> </p> <!-- --> ]]> \" ' * ** _ __ ` ~~ [ ] [a](b) ![ ! ( \\ # - + = === 1. 2) | : $ $x$ "
    "{{a}} {\\an8} \\N [^1] :a: 00:01,000 5 word 語 「 」"
)
hostile_text = st.lists(
    st.sampled_from([*_SYNTAX.split(), " ", " ", "    ", "\n", "\n\n", "\t", "\xa0"]), max_size=5
).map("".join)


def sources(document):
    return [str(segment.source) for segment in document.segments]


def shouted(source):
    return Markup.of(part.upper() if isinstance(part, str) else part for part in source.parts)


def translated(kind, content, translate=shouted, target="de"):
    """The file after each segment has gone through `translate`, as text if it came as text."""
    document = kind(content.encode() if isinstance(content, str) else content, "sample")
    output = document.render([translate(segment.source) for segment in document.segments], target)
    return output.decode() if isinstance(content, str) else output


def saying(*template):
    """A translator that answers with these strings, and with the source's codes at these indexes."""
    return lambda source: Markup.of(part if isinstance(part, str) else source.codes[part] for part in template)


@st.composite
def scrambled(draw, source):
    """A valid translation at its worst: codes in another order, amid text that looks like markup."""
    levels = [[]]
    for code in (*source.codes, None):
        if code and code.role is Role.OPEN:
            levels.append([code])
        elif code and code.role is not Role.CLOSE:
            levels[-1].append([code])
        else:
            opener, *children = levels.pop() if code else [None, *levels.pop()]
            parts = [opener, draw(hostile_text)]
            for child in draw(st.permutations([*children, ["Wort"]])):
                parts += [*child, draw(hostile_text)]
            if code is None:
                return Markup.of(parts)
            levels[-1].append([*parts, code])
    raise AssertionError("the pairs of a segment are balanced")


def squeezed(text):
    return "".join(text.split())


def visible_codes(markup):
    return sorted((code.role, code.raw) for code in markup.codes if code.role is not Role.MARK)


def assert_text_stays_text(kind, content, draw):
    """Read back, a scrambled translation has the same segments, the same text and the same codes."""
    document = kind(content, "sample")
    translations = [draw(scrambled(segment.source)) for segment in document.segments]
    output = document.render(translations, "de")
    again = [segment.source for segment in kind(output, "output").segments]
    assert [squeezed(each.plain) for each in again] == [squeezed(each.plain) for each in translations], output
    return output, translations, again
