"""`stic find`: the views of one volume, by either method."""

from collections.abc import Sequence
from pathlib import Path

from planes.geometry import Finding
from planes.measure.quality import assess
from planes.views import VIEW_NAMES, view_name
from planes.volume import Volume
from stic.cores import allotted_cores, one_thread_for_matrices
from stic.errors import InputError
from stic.io import PathLike, Source, load
from stic.io.results import Provenance, Result
from stic.io.scan import Spacing
from stic.models.registry import FinderFile
from stic.render.notebook import Findings
from stic.workflows.results import result_folder, write_result

ALL = "ALL"
_MOST_THREADS = 4  # the search looks through no more windows at once


def views_named(model: FinderFile, wanted: str) -> Sequence[str]:
    known = model.header.views
    name = view_name(wanted, known)
    if name in VIEW_NAMES and name not in known:
        raise InputError(f"this model finds {', '.join(known)}, and not {name}. Use the shipped pose model for that.")
    if name != ALL and name not in known:
        raise InputError(f"unknown view {wanted!r}. This model finds {', '.join(known)}; or ask for all.")
    return known if name == ALL else [name]


def usual_threads() -> int:
    return min(allotted_cores(), _MOST_THREADS)


def search(volume: Volume, model: FinderFile, wanted: str = ALL, threads: int | None = None) -> Result:
    views, stored = views_named(model, wanted), model.open()
    answer = stored.model.find(volume, views, threads or usual_threads())
    provenance = Provenance(
        method=stored.header.kind,
        model=model.path.name,
        settings=stored.header.settings,
        seed=stored.header.seed,
        spacing_mm=volume.spacing_mm.round(6).tolist(),
    )
    quality, findings = assess(volume, answer)
    return Result(
        findings,
        quality,
        answer.landmarks,
        provenance,
        answer.retrieval,
        answer.structures,
        answer.layout,
        answer.planes_with,
    )


def find_all(volume: Volume | Source, method: str | None = None, model: PathLike | None = None) -> Findings:
    """By name, every view that the model knows: a `Plane`, or a falsy `NotFound` with its reason.

    The dictionary also has the attributes `landmarks_mm` and `quality`.
    """
    return _findings(volume, FinderFile.of(method, model), ALL)


def find(volume: Volume | Source, view: str, method: str | None = None, model: PathLike | None = None) -> Finding:
    """One view's `Plane`, or a falsy `NotFound` with its reason."""
    if view_name(view) == ALL:
        raise InputError("find gives one view. Call stic.find_all for all of them.")
    (finding,) = _findings(volume, FinderFile.of(method, model), view).values()
    return finding


def _findings(source: Volume | Source, model: FinderFile, wanted: str) -> Findings:
    volume = source if isinstance(source, Volume) else load(source)
    with one_thread_for_matrices():
        return Findings.of(volume, search(volume, model, wanted))


def run_find(
    path: Path, wanted: str, model: FinderFile, out: Path | None, spacing: Spacing, stack: bool, named: bool = False
) -> Result:
    if named:
        check_naming(model, out)
    volume = load(path, spacing, stack)
    result = search(volume, model, wanted)
    if out:
        write_result(result_folder(out, path), str(path), volume, result, named)
    return result


def check_naming(model: FinderFile, out: Path | None) -> None:
    if out is None:
        raise InputError("--names draws on the pictures, which only --out writes. Add --out DIR.")
    if not model.sees_structures:
        raise InputError(
            f"{model.path.name} sees no structures to name. Leave out --names, or use the shipped pose model."
        )
