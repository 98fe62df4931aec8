"""Reading lines from a pipe, a terminal or a file, in batches as large as the input allows without waiting."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, Queue
from threading import Thread
from typing import NamedTuple

from senmon.errors import InputError
from senmon.text.limits import LONGEST_SEGMENT, within_limits

_LONGEST_LINE_BYTES = 4 * LONGEST_SEGMENT + 4  # no line within the limit takes more
_READ_BYTES = 1 << 16
_BATCH_BYTES = 1 << 19
_BUFFER_BYTES = 4096  # a program that writes this much at once is emptying a buffer, and more is about to follow
_PATIENCE_SECONDS = 0.005
_NOT_UTF8 = re.compile("[\udc80-\udcff]|^\0?(?:[^\0]\0){3}")  # stray bytes, or UTF-16 with no byte-order mark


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
    place = f"{name}: line {number}"
    text = raw.decode("utf-8-sig" if number == 1 else "utf-8", "surrogateescape").removesuffix("\r")
    within_limits(text, place)  # first, since an endless line is cut off anywhere
    if _NOT_UTF8.search(text):
        raise InputError(f"{place} is not valid UTF-8. Convert the text to UTF-8.")
    return Line(number, text)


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
