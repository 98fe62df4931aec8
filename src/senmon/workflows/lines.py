"""Reading lines from a pipe, a terminal or a file, in batches as large as the input allows without waiting."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, Queue
from threading import Thread
from typing import NamedTuple

from senmon.errors import InputError
from senmon.pipeline.translator import LONGEST_SEGMENT

_LONGEST_LINE_BYTES = 4 * LONGEST_SEGMENT + 4  # no line within the limit takes more
_READ_BYTES = 1 << 16
_BATCH_BYTES = 1 << 19
_BUFFER_BYTES = 4096  # a program that writes this much at once is emptying a buffer, and more is about to follow
_PATIENCE_SECONDS = 0.005


class Line(NamedTuple):
    number: int
    text: str


def line_batches(descriptor: int, name: str) -> Iterator[list[Line]]:
    """The lines of UTF-8 input. Only LF or CRLF ends one. The lines before a bad one are yielded before it raises."""
    number, rest = 0, b""
    for data in _arrivals(descriptor):
        *complete, rest = (rest + data).split(b"\n")
        if (rest and not data) or len(rest) > _LONGEST_LINE_BYTES:
            complete.append(rest)
        batch: list[Line] = []
        try:
            for raw in complete:
                number += 1
                batch.append(_decode(raw, number, name))
        except InputError:
            if batch:
                yield batch
            raise
        if batch:
            yield batch


def _decode(raw: bytes, number: int, name: str) -> Line:
    if len(raw) > LONGEST_SEGMENT and len(raw.decode("utf-8-sig", "replace").removesuffix("\r")) > LONGEST_SEGMENT:
        raise InputError(f"{name}: line {number} is longer than the limit of {LONGEST_SEGMENT:,} characters. Split it.")
    try:
        text = (raw.removeprefix(BOM_UTF8) if number == 1 else raw).decode()
    except UnicodeDecodeError as error:
        raise InputError(f"{name}: line {number} is not valid UTF-8. Convert the text to UTF-8.") from error
    return Line(number, text.removesuffix("\r"))


def _arrivals(descriptor: int) -> Iterator[bytes]:
    """Whatever has arrived since the last call, and an empty value at the end.

    A thread reads ahead, because no portable call tells whether a pipe holds more.
    """
    chunks: Queue[bytes | OSError] = Queue(maxsize=_BATCH_BYTES // _READ_BYTES)

    def read_ahead(own: int) -> None:
        try:
            while chunk := os.read(own, _READ_BYTES):
                chunks.put(chunk)
            chunks.put(b"")
        except OSError as error:
            chunks.put(error)
        finally:
            os.close(own)

    def take(timeout: float | None) -> bytes:
        chunk = chunks.get(timeout=timeout)
        if isinstance(chunk, OSError):
            raise chunk
        return chunk

    # The thread may outlive the caller's descriptor, whose number could then pass to another file.
    Thread(target=read_ahead, args=[os.dup(descriptor)], daemon=True).start()
    while chunk := take(None):
        data = bytearray(chunk)
        with suppress(Empty):
            while chunk and len(data) < _BATCH_BYTES:
                chunk = take(_PATIENCE_SECONDS if len(data) >= _BUFFER_BYTES else 0)
                data += chunk
        yield bytes(data)
        if not chunk:
            break
    yield b""
