"""CPU time to read a document and write it back with every segment changed, at two sizes."""

import argparse
import gc
import time
from io import BytesIO
from zipfile import ZipFile

from senmon.documents.html import HtmlDocument
from senmon.documents.markdown import MarkdownDocument
from senmon.documents.office.documents import Presentation, WordDocument
from senmon.documents.plain import PlainText
from senmon.documents.subtitles import SubRip, WebVtt
from senmon.text.markup import Markup

BEFORE, BOLD, AFTER = "Close the ", "red valve", " before you open the housing of the pump."
CUE = f"00:00:01.000 --> 00:00:02.000\n{BEFORE}<b>{BOLD}</b>\n{AFTER.strip()}\n\n"
RUNS = f"<p><r><t>{BEFORE}</t></r><r><rPr><b/></rPr><t>{BOLD}</t></r><r><t>{AFTER}</t></r></p>"


def package(links: dict[str, tuple[str, str]], parts: dict[str, str]) -> bytes:
    output = BytesIO()
    with ZipFile(output, "w") as archive:
        for owner, (kind, target) in links.items():
            link = f'<Relationship Id="a" Type="/{kind}" Target="{target}"/>'
            archive.writestr(f"_rels/{owner}.rels", f"<Relationships>{link}</Relationships>")
        for name, content in parts.items():
            archive.writestr(name, content)
    return output.getvalue()


def word(body: str) -> bytes:
    document = f'<document xmlns="http://purl.oclc.org/ooxml/wordprocessingml/main">{body}</document>'
    return package({"": ("officeDocument", "main")}, {"main": document})


def slides(body: str) -> bytes:
    main = '<presentation xmlns:r="urn:r"><sldIdLst><sldId r:id="a"/></sldIdLst></presentation>'
    slide = f'<sld xmlns="http://purl.oclc.org/ooxml/drawingml/main">{body}</sld>'
    return package({"": ("officeDocument", "main"), "main": ("slide", "slide")}, {"main": main, "slide": slide})


SAMPLES = [
    (PlainText, f"{BEFORE}{BOLD}{AFTER}\n", str.encode),
    (MarkdownDocument, f"{BEFORE}**{BOLD}**{AFTER}\n\n", str.encode),
    (HtmlDocument, f"<p>{BEFORE}<b>{BOLD}</b>{AFTER}</p>\n", str.encode),
    (SubRip, f"1\n{CUE}", str.encode),
    (WebVtt, CUE, lambda body: f"WEBVTT\n\n{body}".encode()),
    (WordDocument, RUNS, word),
    (Presentation, RUNS, slides),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, nargs="+", default=[1, 5])
    for kind, unit, wrap in SAMPLES:
        for size in parser.parse_args().megabytes:
            data = wrap(unit * int(size * 1e6 / len(unit)))
            start = time.process_time()
            document = kind(data, "sample")
            document.render([Markup.of([*segment.source.parts, "!"]) for segment in document.segments], "de")
            seconds = time.process_time() - start
            print(f"{kind.__name__:17} {size:4} MB {len(document.segments):7} segments {seconds:6.2f} s")
            del document
            gc.collect()  # or the next sample pays for it


if __name__ == "__main__":
    main()
