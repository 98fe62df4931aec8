"""A folder that holds a user's domains."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from senmon.errors import WorkspaceError
from senmon.workspace import config
from senmon.workspace.artefacts import Artefacts
from senmon.workspace.store import Domain, Store

if TYPE_CHECKING:
    from senmon.workspace.indexes import Indexes
    from senmon.workspace.routers import Routers

File = str | os.PathLike[str]


class Workspace:
    """Opening or reading a workspace creates nothing; the first write does."""

    def __init__(self, path: File = ".") -> None:
        self.path = Path(path).expanduser().resolve()
        if self.path.is_file():
            raise WorkspaceError(f"{self.path} is a file. A workspace is a folder.")
        self.store = Store(self.path / "senmon.db")
        self.artefacts = Artefacts(self.path / ".senmon", self.store)

    @classmethod
    def find(cls, explicit: Path | None = None) -> Self:
        """The folder given, else SENMON_WORKSPACE, else the nearest one upward with a senmon.toml, else this one."""
        if named := explicit or os.environ.get("SENMON_WORKSPACE"):
            return cls(named)
        here = Path.cwd()
        return cls(next((folder for folder in (here, *here.parents) if (folder / config.FILE_NAME).is_file()), here))

    @cached_property
    def config(self) -> config.Config:
        return config.Config.read(self.path / config.FILE_NAME)

    @cached_property
    def routers(self) -> "Routers":
        from senmon.workspace.routers import Routers

        return Routers(self.store, self.artefacts)

    @cached_property
    def indexes(self) -> "Indexes":
        from senmon.workspace.indexes import Indexes

        return Indexes(self.store, self.artefacts)

    def domains(self) -> list[Domain]:
        return self.store.domains()
