from pathlib import Path

from stic.cli import options as o

_SEED = 0


def demo(out: o.Out = None, method: o.Method = None) -> None:
    """Make a phantom DICOM, find its planes, and write the pictures."""
    from planes.geometry import Plane
    from planes.metrics import angle_deg, distance_mm
    from stic.cli.output import note, print_findings
    from stic.io import load, save
    from stic.phantom import make_phantom
    from stic.workflows.find import load_finder
    from stic.workflows.report import OVERVIEW, write_report

    out = out or Path("stic-demo")
    note("Making a phantom heart (the first run also compiles, once)...")
    phantom, path = make_phantom(_SEED, frames=20, crop="wide"), out / "demo-phantom.dcm"
    save(phantom.volume, path)
    volume = load(path)
    result = load_finder(method).run(volume)
    write_report(out, path, path.name, volume, result)
    print_findings(result.findings)
    for found in result.findings:
        if isinstance(found, Plane):
            exact = phantom.planes[found.view]
            print(
                f"{found.view}: {angle_deg(exact, found):.1f} degrees and {distance_mm(exact, found):.1f} mm "
                "from the phantom's exact plane"
            )
    note(f"Open {out / OVERVIEW}, or run: stic view {path}")
