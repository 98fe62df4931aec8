import pytest

from senmon import Workspace
from senmon.errors import WorkspaceError


def config(folder, text):
    (folder / "senmon.toml").write_text(text, encoding="utf-8-sig")
    return Workspace(folder).config


def test_the_option_wins_then_the_environment_then_the_nearest_marked_folder(tmp_path, monkeypatch):
    (tmp_path / "acme/jobs").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "acme/jobs")
    monkeypatch.delenv("SENMON_WORKSPACE", raising=False)
    assert Workspace.find().path == tmp_path / "acme/jobs"
    Workspace(tmp_path / "acme").add("pumps", {"One": "Eins"}, source="en", target="de")
    assert Workspace.find().path == tmp_path / "acme"
    monkeypatch.setenv("SENMON_WORKSPACE", str(tmp_path / "other"))
    assert Workspace.find().path == tmp_path / "other"
    assert Workspace.find(tmp_path).path == tmp_path


def test_a_domain_may_have_its_own_model_and_folders_lie_in_the_workspace(tmp_path):
    (tmp_path / "models/patents").mkdir(parents=True)
    settings = config(
        tmp_path,
        '[models]\nEN-de = "google-t5/t5-small"\nen-pt = "any"\nen-pt-BR = "brazil"\npt-BR-en = "back"\n'
        '[domains.patents.models]\nen-de = "models/patents"\n',
    )
    assert settings.model_for("en-US", "de") == settings.model_for("en", "de", "pumps") == "google-t5/t5-small"
    assert settings.model_for("en", "de", "patents") == str(tmp_path / "models/patents")
    assert [settings.model_for("en", tag, "patents") for tag in ("pt-BR", "pt-PT", "fr")] == ["brazil", "any", None]
    assert settings.model_for("pt-BR", "en") == "back"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[models]\nen-de = t5\n", "line 2"),
        ('[modles]\nen-de = "t5"\n', "modles: unknown key"),
        ('[domains.a]\nmodel = "t5"\n', "domains.a.model: unknown key"),
        ("[models]\nen-de = 5\n", "models.en-de: .*string"),
        ('[models]\ngerman = "t5"\n', "not a language pair"),
    ],
)
def test_a_broken_file_is_refused_with_its_place(tmp_path, text, message):
    with pytest.raises(WorkspaceError, match=rf"senmon\.toml: .*{message}"):
        config(tmp_path, text)


def test_a_bare_name_is_a_folder_only_if_a_model_lies_there(tmp_path):
    (tmp_path / "en-ja").mkdir()
    (tmp_path / "senmon.toml").write_text('[models]\nen-ja = "en-ja"\n')
    assert Workspace(tmp_path).config.model_for("en", "ja", None) == "en-ja"
    (tmp_path / "en-ja" / "config.json").touch()
    assert Workspace(tmp_path).config.model_for("en", "ja", None) == str(tmp_path / "en-ja")
