"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

Json = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="Folder for pictures and result files.")]
Names = Annotated[bool, Option("--names", help="Outline and name the structures in the pictures.")]
Spacing = Annotated[
    tuple[float, float, float] | None,
    Option(
        metavar="X Y Z",
        help="Voxel size in mm. It overrides one named volume's; in a cohort, it serves files that lack one.",
    ),
]
Stack = Annotated[bool, Option("--stack", help="The video's frames are parallel slices of a volume.")]
MethodName = Literal["pose", "embedding"]
Method = Annotated[
    MethodName | None, Option(case_sensitive=False, help="How to find planes. Default: the model's method, else pose.")
]
Model = Annotated[Path | None, Option(metavar="FILE", help="A model file. Default: the shipped model.")]
Jobs = Annotated[int | None, Option(min=1, help="Worker processes. Default: the cores allotted.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")]
Force = Annotated[bool, Option("--force", help="Replace the output if it exists; never an input or labels.")]
Config = Annotated[Path | None, Option(metavar="FILE", help="Embedding: a TOML file of settings, or `paper`.")]
Steps = Annotated[int | None, Option(min=1, help="Pose: training steps, for each of its networks.")]
Cache = Annotated[
    Path | None, Option(metavar="DIR", help="Embedding: the feature cache. Default: .stic-cache beside the output.")
]
Labels = Annotated[
    Path | None, Option(metavar="FILE", help="One volume's markups, or a dataset CSV. Default: the viewer's.")
]
Reader = Annotated[str | None, Option(metavar="NAME", help="Use only this reader's labels.")]
