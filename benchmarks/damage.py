"""What translation does to placeholders and tags, how often it warns, and what a file format costs in speed.

    python benchmarks/damage.py --data DIR [--only survival news speed] [--misses]

Whether a placeholder or tag survives is judged from the text by a rule of this file's own.
"""

import argparse
import re
import tempfile
import time
from collections import Counter
from html import escape
from pathlib import Path

import sacrebleu
from corpora import read_rows
from documents import word

from senmon import Translator
from senmon.documents.po import Catalogue
from senmon.documents.po_syntax import quoted
from senmon.workflows.plan import FileJob
from senmon.workflows.translate_files import translate_files

PRINTF = r"%[-+#0]*\d*(?:\.[\d*]+)?(?:ll?|z)?[a-zA-Z]"
KEPT = re.compile(
    rf"""%% | %(?:\d+\$|\(\w+\)){PRINTF[1:]} | %[A-Z_]{{3,}} | (?<!\d){PRINTF} | %\d+ | \$\(?[A-Z]\w+[)$]?
    | \{{\w*(?::[^{{}}]*)?\}} | </?\w+(?:\s\w+="[^"]*")*\s?/?> | \[/?(?:[bi]|code|url)\] | (?::\w+:|`)`[^`]+`+""",
    re.VERBOSE,
)
UNKNOWN = re.compile("⁇|<unk>|\ufffd|\ufffc")


def survives(source: str, translation: str) -> bool:
    """Each is there as often as in the source, and those that are filled in turn are in its order."""
    before, after = KEPT.findall(source), KEPT.findall(translation)
    in_turn = [[each for each in side if re.fullmatch(rf"{PRINTF}|\{{\}}", each)] for side in (before, after)]
    return Counter(before) == Counter(after) and in_turn[0] == in_turn[1]


def template(texts: list[str]) -> bytes:
    return "".join(f'msgctxt "{n}"\nmsgid {quoted(text)}\nmsgstr ""\n\n' for n, text in enumerate(texts)).encode()


def translate_file(translator: Translator, name: str, content: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        job = FileJob(Path(folder, name), Path(folder, "out", name))
        job.source.write_bytes(content)
        (outcome,) = translate_files([job], lambda **_: translator, "en", "de")
    if outcome.error:
        raise SystemExit(outcome.error)
    return outcome.data


def survival(translator: Translator, options: argparse.Namespace) -> None:
    software = [row[0] for row in read_rows(options.data / "parallel/en-de/software/test.tsv")]
    sets = {"software": (software, [result.text for result in translator.translate_batch(software)])}
    for path in sorted(options.data.glob("formats/*.po")):  # every message, without the translation that it has
        texts = [text for message in Catalogue(path.read_bytes(), path.name).messages for text in message.sources]
        output = Catalogue(translate_file(translator, "all.po", template(texts)), "all.po")
        sets[path.name] = texts, [message.targets[0] for message in output.messages]
    print("| Set | Texts | With placeholders or tags | Damaged | With an unknown-token mark |\n|---|--:|--:|--:|--:|")
    for name, (sources, translations) in sets.items():
        pairs = list(zip(sources, translations, strict=True))
        damaged = [pair for pair in pairs if not survives(*pair)]
        unknown = [pair for pair in pairs if UNKNOWN.findall(pair[0]) != UNKNOWN.findall(pair[1])]
        marked = sum(bool(KEPT.search(source)) for source in sources)
        print(f"| {name} | {len(pairs)} | {marked} | {len(damaged)} | {len(unknown)} |")
        for pair in damaged + unknown if options.misses else ():
            print(*map(repr, pair), sep="\n  ")


def news(translator: Translator, options: argparse.Namespace) -> None:
    rows = read_rows(options.data / "parallel/en-de/news/test.tsv")
    results = translator.translate_batch(row[0] for row in rows)
    warned = sum(bool(result.warnings) for result in results)
    codes = Counter(notice.code for result in results for notice in result.warnings)
    bleu = sacrebleu.corpus_bleu([result.text for result in results], [[row[1] for row in rows]]).score
    print(f"News: BLEU {bleu:.2f}; {warned} of {len(rows)} ({warned / len(rows):.2%}) with a warning: {dict(codes)}")


def speed(translator: Translator, options: argparse.Namespace) -> None:
    texts = [row[0] for row in read_rows(options.data / "parallel/en-de/news/test.tsv")[: options.rows]]
    files = {
        "a.txt": "\n\n".join(texts).encode(),
        "a.docx": word("".join(f"<p><r><t>{escape(text)}</t></r></p>" for text in texts)),
        "a.po": template(texts),
        "a.html": "".join(f"<p>{escape(text)}</p>\n" for text in texts).encode(),
    }
    seconds: dict[str, list[float]] = {name: [] for name in ("lines", *files)}
    for _ in range(options.repeats):
        for name, times in seconds.items():
            start = time.process_time()
            if name in files:
                translate_file(translator, name, files[name])
            else:
                translator.translate_batch(texts)
            times.append(time.process_time() - start)
    print("| Input | Rows a second | Of the speed of lines |\n|---|--:|--:|")
    for name, times in seconds.items():
        print(f"| {name} | {len(texts) / min(times):.0f} | {min(seconds['lines']) / min(times):.0%} |")


def main() -> None:
    parts = {part.__name__: part for part in (survival, news, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--rows", type=int, default=500, help="of news, for the speed")
    parser.add_argument("--repeats", type=int, default=2, help="the fastest one counts")
    parser.add_argument("--misses", action="store_true", help="print each damaged text")
    options = parser.parse_args()
    translator = Translator(source="en", target="de", model=options.model, threads=1)
    translator.translate("Close the <b>valve</b>.")
    for name in options.only:
        parts[name](translator, options)
        print()


if __name__ == "__main__":
    main()
