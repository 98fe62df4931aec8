import json

import pytest
from lxml import html

from senmon.errors import UsageError
from senmon.pipeline.results import MemoryMatch, Notice, TermUse, Translation
from senmon.text.markup import Markup
from senmon.workflows.findings import Remark, Row
from senmon.workflows.report import open_report


def written(path, *findings):
    with open_report(path) as report:
        for finding in findings:
            report.add(finding)
    return path.read_text(encoding="utf-8")


def row(source, text, **details):
    fields = {"domain": "pumps", "confidence": 0.9, "engine": "t5"}
    lists = {"alternatives": [], "terms": [], "matches": [], "warnings": []}
    return Row("job.md", "line 3", Translation(source, text, **fields | lists | details, markup=Markup.parse(text)))


TIGHTEN = row(
    "Tighten the nut to 35 Nm.",
    "Die Mutter mit 35 Nm anziehen.",
    terms=[TermUse("nut", "Mutter", True), TermUse("tighten", "festziehen", False)],
    matches=[MemoryMatch("Tighten the nut to 20 Nm.", "Die Mutter mit 20 Nm anziehen.", 85.7, "manual.tmx")],
    warnings=[Notice("term", "festziehen is missing.")],
)


def test_the_page_shows_a_match_with_its_differing_words_and_origin(tmp_path):
    page = html.fromstring(written(tmp_path / "review.html", TIGHTEN))
    assert (page.xpath("//del/text()"), page.xpath("//ins/text()")) == (["20"], ["35"])
    for shown in "manual.tmx", "85%", "pumps", "nut → Mutter", "festziehen is missing.", "1 of 2":
        assert shown in page.text_content()


def test_user_text_stays_text_in_the_page(tmp_path):
    text = '"></div><script>alert(1)</script><img src=x> {{ 7 * 7 }}'
    details = {
        "domain": text,
        "engine": text,
        "alternatives": [text],
        "terms": [TermUse(text, text, True)],
        "matches": [MemoryMatch(f"<img> {text}", text, 50, text)] * 2,
        "warnings": [Notice(text, text)],
    }
    findings = Row(text, text, row(text, text, **details).translation), Remark(text, text, Notice(text, text))
    page = html.fromstring(written(tmp_path / "review.html", *findings))
    assert not page.xpath("//script | //*[@src or @href]")
    assert page.xpath("//article/div[@class='text']/text()") == [text, text]


def test_the_json_report_counts_what_it_lists(tmp_path):
    skip = Remark("job.md", "line 9", Notice("skipped", "a drawing"))
    findings = TIGHTEN, row("", ""), row("Stop.\u2028", "Halt.", engine="memory", domain=None), skip
    report = json.loads(written(tmp_path / "review.json", *findings))
    counts = {"segments": 2, "with_warnings": 1, "from_memory": 1, "terms": 2, "terms_met": 1}
    assert report["summary"] == counts | {"domains": {"pumps": 1}, "warnings": {"term": 1, "skipped": 1}}
    assert report["segments"][0] == TIGHTEN.translation.to_json() | {"file": "job.md", "place": "line 3"}
    assert report["remarks"] == [{"file": "job.md", "place": "line 9", "code": "skipped", "message": "a drawing"}]


def test_an_unknown_kind_of_report_is_refused(tmp_path):
    with pytest.raises(UsageError, match=r"\.html or \.json"):
        written(tmp_path / "review.pdf")
    assert not list(tmp_path.iterdir())
