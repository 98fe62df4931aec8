import pytest

from senmon.errors import InputError, UsageError
from senmon.workflows.outputs import check_outputs
from senmon.workflows.plan import plan_files
from senmon.workflows.translate_files import translate_files

pytestmark = pytest.mark.usefixtures("own_cache")


def tree(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def checked_plan(paths, output):
    plan = plan_files(paths, output)
    check_outputs([job.output for job in plan.jobs], plan.inputs)
    return plan


def test_a_folder_is_mirrored_and_a_bad_file_costs_only_itself(tmp_path, echo):
    good = {"a.md": "# Open it.\n", "deep/b.json": '{"k": "Shut it."}', "empty.txt": ""}
    bad = {"broken.json": "{", "long.txt": "word " * 30_000}
    source = tree(tmp_path / "en", good | bad | {"logo.png": "", ".git/HEAD.txt": "x"})
    plan = checked_plan([source], tmp_path / "de")
    errors = [outcome.error for outcome in translate_files(plan.jobs, echo, "en", "de") if outcome.error]
    assert [name in error for name, error in zip(bad, errors, strict=True)] == [True, True]
    assert plan.unsupported == [source / "logo.png"]
    written = [path for path in (tmp_path / "de").rglob("*") if path.is_file()]
    assert {path.relative_to(tmp_path / "de").as_posix(): path.read_text() for path in written} == good


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_an_input_is_never_replaced_through_a_link(tmp_path, link):
    tree(tmp_path, {"a.txt": "Hello."})
    getattr(tmp_path / "b.txt", link)(tmp_path / "a.txt")
    with pytest.raises(UsageError, match="is an input"):
        checked_plan([tmp_path / "a.txt"], tmp_path / "b.txt")


def test_a_folder_is_never_translated_onto_itself_or_its_own_files(tmp_path):
    tree(tmp_path, {"index.md": "Hello.", "api/index.md": "Reference."})
    for output in tmp_path, tmp_path / "api":
        with pytest.raises(UsageError, match="is an input"):
            checked_plan([tmp_path], output)


def test_an_output_folder_inside_the_input_is_not_read_back(tmp_path, echo):
    tree(tmp_path, {"index.md": "Hello."})
    for _ in range(2):
        plan = checked_plan([tmp_path], tmp_path / "de")
        assert [outcome.error for outcome in translate_files(plan.jobs, echo, "en", "de")] == [None]


def test_two_files_of_one_name_do_not_overwrite_each_other(tmp_path):
    tree(tmp_path, {"a/x.txt": "One.", "b/x.txt": "Two."})
    with pytest.raises(UsageError, match="Two results"):
        checked_plan([tmp_path / "a/x.txt", tmp_path / "b/x.txt"], tmp_path / "de")


def test_a_folder_with_nothing_to_translate_says_so(tmp_path):
    with pytest.raises(InputError, match="no file"):
        plan_files([tree(tmp_path, {"logo.png": ""})], tmp_path / "de")


def test_each_file_may_state_its_own_language(tmp_path, echo):
    entry = 'msgid ""\nmsgstr "Language: %s\\n"\n\nmsgid "Open it."\nmsgstr ""\n'
    source = tree(tmp_path / "in", {"a.po": entry % "de", "b.po": entry % "fr"})
    outcomes = list(translate_files(plan_files([source], None).jobs, echo, "en"))
    assert [b"Language: de" in outcome.data for outcome in outcomes] == [True, False]
    assert all(b'msgstr "Open it."' in outcome.data for outcome in outcomes)
