"""senmon.toml, which people write and in which everything is optional."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from senmon.errors import LanguageError, WorkspaceError
from senmon.text.decoding import decode
from senmon.text.languages import normalise, serves

FILE_NAME = "senmon.toml"
TEMPLATE = """\
# This file marks a senmon workspace. Everything in it is optional.
#
# [models]
# en-de = "google-t5/t5-small"    # a hub name, a folder, or an engine that you trained
#
# [domains.patents.models]
# en-de = "models/patents"        # routing to this domain switches the model too
"""

Models = Mapping[tuple[str, str], str]


@dataclass(frozen=True, slots=True)
class Config:
    models: Models = field(default_factory=dict)
    domain_models: Mapping[str, Models] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            content = tomllib.loads(decode(path.read_bytes(), str(path))) if path.is_file() else {}
        except tomllib.TOMLDecodeError as error:
            raise WorkspaceError(
                f'{path}: {error}. Settings are TOML, such as en-de = "google-t5/t5-small" under [models].'
            ) from None
        if not content:
            return cls()
        _validate(content, path)
        domains = content.get("domains", {})
        return cls(_models(content, path), {name: _models(section, path) for name, section in domains.items()})

    def model_for(self, source: str, target: str, domain: str | None = None) -> str | None:
        """The domain's model for two normalised languages, or else the workspace's, if either names one."""
        for models in self.domain_models.get(domain or "", {}), self.models:
            serving = [pair for pair in models if serves(pair[0], source) and serves(pair[1], target)]
            if serving:
                return models[max(serving, key=lambda pair: (pair[1] == target, pair[0] == source))]
        return None


def _validate(content: dict[str, Any], path: Path) -> None:
    from pydantic import BaseModel, Field, ValidationError  # slow to import, and most workspaces have no settings

    class Section(BaseModel, extra="forbid"):
        models: dict[str, str] = Field(default_factory=dict)

    class File(Section):
        domains: dict[str, Section] = Field(default_factory=dict)

    try:
        File.model_validate(content)
    except ValidationError as error:
        fault = error.errors()[0]
        problem = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"].lower()
        raise WorkspaceError(
            f"{path}: {'.'.join(map(str, fault['loc']))}: {problem}. The file takes [models] and "
            '[domains.NAME.models], with lines such as en-de = "google-t5/t5-small".'
        ) from None


def _models(section: dict[str, Any], path: Path) -> Models:
    models = {}
    for key, model in section.get("models", {}).items():
        if not model.strip():
            raise WorkspaceError(f"{path}: {key} is empty. Give a hub name or a folder, or remove the line.")
        folder = path.parent / Path(model).expanduser()
        # A bare name may be an engine's, and a folder of that name may well hold its corpus.
        is_there = (folder / "config.json").exists() if Path(model).name == model else folder.is_dir()
        is_folder = is_there or model.startswith((".", "~"))
        models[_language_pair(key, path)] = str(folder) if is_folder else model
    return models


def _language_pair(key: str, path: Path) -> tuple[str, str]:
    """Split `en-de`, `en-pt-BR` or `pt-BR-en`. Where `en-ca-fr` has two readings, a capitalised region settles it."""
    parts = key.split("-")
    for cut in sorted(range(1, len(parts)), key=lambda cut: not parts[cut].islower()):
        try:
            return normalise("-".join(parts[:cut])), normalise("-".join(parts[cut:]))
        except LanguageError:
            continue
    raise WorkspaceError(f"{path}: {key!r} is not a language pair. Write one such as en-de or en-pt-BR.")
