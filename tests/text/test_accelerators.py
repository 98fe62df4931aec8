import pytest

from senmon.text.accelerators import marker_of, with_accelerator, without_accelerator
from senmon.text.markup import Markup


@pytest.mark.parametrize(
    ("labels", "marker"),
    [(["_Open", "R&D"], "_"), (["&Print", "max_size"], "&"), (["_Very_ good", "&Auml;", "__Init", "max_size"], "")],
)
def test_a_marker_needs_evidence(labels, marker):
    assert marker_of(labels) == marker


@pytest.mark.parametrize(
    ("label", "translation", "expected"),
    [
        ("Save _As", "Dateiname als", "Dateiname _als"),
        ("Pre_ferences", "Präferenzen", "Prä_ferenzen"),
        ("_Show %s", "%s zeigen", "%s _zeigen"),
        ("_Open", "開く", "開く(_O)"),
        ("Cop_y by", "Copy by", "Cop_y by"),
    ],
)
def test_a_shortcut_is_hidden_from_the_model_and_given_to_the_translation(label, translation, expected):
    assert str(without_accelerator(Markup.parse(label), "_")) == label.replace("_", "")
    assert str(with_accelerator(Markup.parse(translation), Markup.parse(label), "_")) == expected


@pytest.mark.parametrize("text", ["Set file_name", "Hi %(Full_name)s", "Call _exit()", "_a_", "R&D", "a &amp; b"])
def test_other_uses_of_the_marker_stay(text):
    assert str(without_accelerator(Markup.parse(text), "&" if "&" in text else "_")) == text
