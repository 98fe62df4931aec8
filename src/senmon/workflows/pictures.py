"""What all pictures share: the file's format, one look, and users' names drawn as they are written."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from senmon.errors import MissingExtraError, UsageError
from senmon.files import atomic_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = ".png", ".svg", ".pdf"
ACCENT, MUTED, INK = "#2166ac", "#b8bec6", "#22272e"

_FONT = "DejaVu Sans"  # comes with Matplotlib
_STYLE: dict[str, Any] = {
    "text.parse_math": False,  # a dollar sign in a name is a dollar sign
    "svg.fonttype": "none",  # text stays text, which the viewer draws with its own fonts
    "pdf.fonttype": 42,
    "savefig.dpi": 150,
    "text.color": INK,
    "axes.edgecolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def check(path: Path) -> None:
    """Refuse a picture that cannot be made. Call it before the work that the picture shows."""
    if path.suffix.lower() not in SUFFIXES:
        raise UsageError(f"{path} is no name for a picture. End it with one of {', '.join(SUFFIXES)}.")
    if not find_spec("matplotlib"):
        raise MissingExtraError("Drawing a picture", "plots")


@contextmanager
def figure(path: Path, inches: tuple[float, float], names: Iterable[str] = ()) -> Iterator["Figure"]:
    """An empty figure that is written to `path` if the block succeeds. `names` are the user's words that it shows."""
    check(path)
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context(["default", _STYLE | {"font.family": _fonts_for("".join(names))}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        drawing = Figure(figsize=inches, layout="constrained")
        yield drawing
        with atomic_file(path) as stream:
            drawing.savefig(stream, format=path.suffix[1:].lower())


def _fonts_for(text: str) -> list[str]:
    """The usual font, then installed ones for the characters that it lacks, such as Japanese."""
    from matplotlib import font_manager

    regular = {font.name for font in font_manager.fontManager.ttflist if (font.weight, font.style) == (400, "normal")}
    families, missing = [_FONT], set(map(ord, text))
    # The Last Resort font has every character, as a box.
    for family in _FONT, *sorted(name for name in regular if not name.startswith("Last Resort")):
        if not missing:
            break
        font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties(family=[family])))
        if found := set(filter(font.get_char_index, missing)):
            families.append(family)
            missing -= found
    return list(dict.fromkeys(families))
