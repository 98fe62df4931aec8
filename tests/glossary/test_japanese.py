from concurrent.futures import ThreadPoolExecutor

import pytest
from engines import ScriptedEngine
from hypothesis import given
from hypothesis import strategies as st

from senmon import Translator
from senmon.glossary.matching import Glossary
from senmon.glossary.terms import Status, Term
from senmon.glossary.verification import has_term, verify
from senmon.text import japanese
from senmon.text.analysis import analyse, content_words


def found(term, text):
    return [text[slice(*each.span)] for each in Glossary([Term(term, "x")], "ja", "en").find(text)]


@pytest.mark.parametrize(
    ("term", "text", "written"),
    [
        ("在庫", "在庫管理の画面", "在庫"),
        ("読み込む", "ファイルを読み込んだ。", "読み込ん"),
        ("読み込む", "ファイルを読込みます。", "読込み"),
        ("検証する", "タグを検証できません。", "検証でき"),
        ("高い", "圧力が高かった。", "高かっ"),
        ("静かな", "静かに動く。", "静かに"),
        ("まとめる", "結果をまとめた。", "まとめ"),
        ("サーバー", "サーバを止める。", "サーバ"),
        ("サーバ", "サーバーを止める。", "サーバー"),
        ("サーバー", "ｻｰﾊﾞｰを止める。", "ｻｰﾊﾞｰ"),
        ("ウィンドウ", "ウインドウを閉じる。", "ウインドウ"),
        ("問合せ", "お問い合わせの内容", "問い合わせ"),
        ("APIキー", "ＡＰＩ キーを入力する。", "ＡＰＩ キー"),
        ("ユーザーインターフェース", "ユーザ・インタフェースの設計", "ユーザ・インタフェース"),
    ],
)
def test_a_term_is_found_and_counts_in_any_conjugation_and_spelling(term, text, written):
    assert found(term, text) == [written]
    assert has_term(text, term, "ja")


@pytest.mark.parametrize(
    ("term", "text"),
    [
        ("京都", "東京都に住む。"),
        ("ログ", "カタログとブログにログインする。"),
        ("導体", "半導体を使う。"),
        ("込む", "ファイルを読み込む。"),
        ("動き", "ポンプが動きます。"),
        ("いか", "これでいいかな。"),
        ("検証する", "検証の結果"),
        ("ビル", "ビールを飲む。"),
        ("高い品質", "効率が高く品質も良い。"),
    ],
)
def test_a_term_is_not_taken_from_another_word(term, text):
    assert found(term, text) == []
    assert not has_term(text, term, "ja")


def test_the_entry_that_is_spelt_as_in_the_text_wins():
    glossary = Glossary([Term("サーバ", "host"), Term("サーバー", "server")], "ja", "en")
    assert [each.targets for each in glossary.find("サーバーとサーバ")] == [("server",), ("host",)]


def test_a_banned_spelling_neither_counts_nor_condemns_the_required_one():
    occurrences = Glossary([Term("user", "ユーザー"), Term("user", "ユーザ", Status.BANNED)], "en", "ja").find("a user")
    good, bad = (verify(occurrences, text, "ja") for text in ("ユーザーを追加", "ユーザを追加"))
    assert (good.missing, good.banned) == ([], [])
    assert (len(bad.missing), [use.word for use in bad.banned]) == (1, ["ユーザ"])


def test_a_translation_gets_the_glossary_s_spelling_and_keeps_its_conjugation():
    engine = ScriptedEngine(lambda sentence: "サーバを読み込んだ。")
    translator = Translator(
        source="en", target="ja", engine=engine, glossary={"server": "サーバー", "load": "読み込む"}
    )
    result = translator.translate("We load the server.")
    assert (result.text, [term.met for term in result.terms]) == ("サーバーを読み込んだ。", [True, True])


def test_a_conjugated_suffix_is_not_respelt():
    engine = ScriptedEngine(lambda sentence: "使いやすかった。")
    translator = Translator(source="en", target="ja", engine=engine, glossary={"handy": "使いやすい"})
    assert translator.translate("It was handy.").text == "使いやすかった。"


def test_a_short_term_that_comes_with_a_text_is_found_inside_a_word():
    glossary = Glossary([Term("関東", "Kanto")], "ja", "en", insistent=True)
    assert [each.span for each in glossary.find("北関東の天気")] == [(1, 3)]


def test_without_the_analyser_terms_are_found_by_their_script(monkeypatch):
    monkeypatch.setattr(japanese, "has_analyser", lambda: False)
    assert (found("在庫", "在庫を確認"), found("京都", "東京都に住む")) == (["在庫"], [])
    assert content_words("新しいAPIでサーバを確認", "ja") == ["新", "api", "サーバ", "確認"]


@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        ("ja", "ｻｰﾊﾞでfileを読み込んでいる。", ["サーバー", "file", "読み込む"]),
        ("en", "Both of the batteries were replaced in 2020.", ["battery", "replace"]),
        ("de", "Die Pumpe und ihre Ventile", ["pumpe", "ventil"]),
    ],
)
def test_content_words_come_in_their_dictionary_forms(language, text, words):
    assert content_words(text, language) == words


def test_text_past_the_analyser_s_limit_is_analysed_from_any_thread():
    text = "㍿" * 6000 + "在庫を確認。" * 3000
    with ThreadPoolExecutor(3) as pool:
        for words in pool.map(analyse, [text] * 3, ["ja"] * 3):
            assert "".join(word.text for word in words) == text


@given(
    st.text("東京都サーバｻﾞｰ読み込んだするＡa 1・。㍿゙\n", max_size=12),
    st.text("東京都サーバ読み込むするa・", min_size=1),
)
def test_offsets_hold_for_any_text(text, term):
    assert all(text[word.start : word.end] == word.text for word in analyse(text, "ja"))
    assert all(found(term, text))
    assert found(term, term) == [term]
