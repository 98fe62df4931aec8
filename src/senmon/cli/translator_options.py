"""The options that set up a translator, for every command that translates."""

from pathlib import Path
from typing import Annotated, Literal

import typer

DEFAULT_BEAM = 4

Domain = Annotated[
    str,
    typer.Option(
        "--domain", metavar="auto|none|NAME,…", help="Whose memory and terms apply. auto picks for each segment."
    ),
]
Glossary = Annotated[Path | None, typer.Option(metavar="FILE", help="Further terms, for this job only.")]
Model = Annotated[str | None, typer.Option(metavar="NAME_OR_DIR", help="A pretrained model: a hub name or a folder.")]
Engine = Annotated[str | None, typer.Option(metavar="NAME", help="An engine of the workspace.")]
Beam = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, help=f"Hypotheses to search at once; 1 is fastest.  [default: {DEFAULT_BEAM}]"),
]
Threads = Annotated[int | None, typer.Option(metavar="N", min=1, help="Processor cores to use.  [default: all]")]
Allocation = Annotated[
    Literal["vdba", "dba", "grid"], typer.Option(help="How the search shares out its beam when it forces terms.")
]
TermMethod = Annotated[
    Literal["auto", "none", "input", "search", "both"],
    typer.Option(help="Give terms only in the model's input, only to the search, or to both, to compare methods."),
]
Runtime = Annotated[
    Literal["auto", "int8", "transformers"], typer.Option(help="What runs the model; transformers can use a GPU.")
]
