"""The ZIP container of an Office file: its parts, and the relationships that lead from one to the next."""

import posixpath
import shutil
import zlib
from io import BytesIO
from typing import NamedTuple
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from senmon.documents import xml
from senmon.errors import InputError

MAX_MEMBERS = 50_000
MAX_UNPACKED_BYTES = 2_000_000_000
MAX_XML_BYTES = 200_000_000  # of the parts that are parsed, each of which takes ten times its size in memory

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


class Relationship(NamedTuple):
    id: str
    kind: str  # the last word of its type, which the strict and transitional forms of the standard share
    part: str


class Package:
    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        self._trees: dict[str, xml.Tree] = {}
        self._parsed_bytes = 0
        if data.startswith(_COMPOUND_FILE):
            raise InputError(
                f"{name} has a password or is in an old Office format. Save it as DOCX or PPTX, with no password."
            )
        try:
            self._archive = ZipFile(BytesIO(data))
            self._check()
        except (BadZipFile, EOFError, RuntimeError, ValueError, zlib.error) as error:
            raise InputError(f"{name} is damaged or is not an Office file ({error}). Save it again.") from None
        self._members = {_part_name(member.filename): member for member in self._archive.infolist()}

    def main_part(self, root_name: str) -> str:
        for _, kind, part in self.relationships(""):
            if kind == "officeDocument" and xml.local_name(self.root(part)) == root_name:
                return part
        raise InputError(f"{self.name} holds no {root_name}. Check that its name ends in its real format.")

    def relationships(self, part: str) -> list[Relationship]:
        """The parts of this package that a part refers to. Outside targets are never followed."""
        folder, file = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{file}.rels")
        found = []
        for entry in self.root(listing).iterfind("{*}Relationship") if listing in self._members else ():
            target = _part_name(posixpath.join(folder, entry.get("Target", "")))
            if entry.get("TargetMode") != "External" and target in self._members:
                found.append(Relationship(entry.get("Id", ""), entry.get("Type", "").rpartition("/")[2], target))
        return found

    def root(self, part: str) -> xml.Element:
        if part not in self._trees:
            member = self._members[part]
            self._parsed_bytes += member.file_size
            if self._parsed_bytes > MAX_XML_BYTES:
                raise InputError(
                    f"{self.name}: its text unpacks past the limit of {MAX_XML_BYTES // 10**6} MB. Split it."
                )
            with self._archive.open(member) as stream:
                self._trees[part] = xml.parse(stream.read(member.file_size), f"{self.name}/{member.filename}")
        return self._trees[part].getroot()

    def save(self, changed: set[str]) -> bytes:
        """The package with the changed parts written anew, and every other member as it was."""
        output = BytesIO()
        with ZipFile(output, "w") as archive:
            for part, member in self._members.items():
                copy = ZipInfo(member.filename, member.date_time)
                copy.compress_type, copy.external_attr = member.compress_type, member.external_attr
                if part in changed:
                    archive.writestr(copy, xml.serialise(self._trees[part]))
                    continue
                with self._archive.open(member) as source, archive.open(copy, "w") as target:
                    shutil.copyfileobj(source, target)
        return output.getvalue()

    def _check(self) -> None:
        """Refuse a bad package now, not after its translation. zipfile never unpacks past a member's stated size."""
        members = self._archive.infolist()
        if len(members) > MAX_MEMBERS:
            raise InputError(f"{self.name}: it holds more than the limit of {MAX_MEMBERS:,} members. Split it.")
        if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            raise InputError(f"{self.name}: it unpacks past the limit of {MAX_UNPACKED_BYTES // 10**9} GB. Split it.")
        if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
            raise BadZipFile("Office does not use its compression method")
        if damaged := self._archive.testzip():
            raise BadZipFile(f"{damaged} cannot be unpacked")


def _part_name(path: str) -> str:
    """Part names are URL paths, compared without regard to case."""
    return posixpath.normpath(unquote(path).replace("\\", "/")).lstrip("/").lower()
