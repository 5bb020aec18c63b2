"""Rebuild a shipped model. Needs the `train` extra."""

from argparse import ArgumentParser
from pathlib import Path

from stic.models.container import SHIPPED
from stic.parallel import Workers
from stic.training.shipped import embedding, outlines, pose, stills, ventricles


def main() -> None:
    parser = ArgumentParser("python -m stic.models", description=__doc__)
    parser.add_argument("name", choices=["pose", "embedding", "stills", "outlines", "ventricles"])
    parser.add_argument("--out", type=Path, help="default: replace the shipped file")
    parser.add_argument(
        "--stills", type=Path, help="for stills and outlines: the folder of clinical stills, with labels.csv"
    )
    parser.add_argument("--cache", type=Path, default=Path(".stic-cache"), help="for scans, checkpoints and features")
    parser.add_argument(
        "--hearts", type=Path, help="for pose, ventricles and stills: the folder of HVSMR-2.0's label maps"
    )
    parser.add_argument(
        "--chests", type=Path, help="for stills and outlines: the four-chamber stills, with ellipses.csv"
    )
    parser.add_argument("--sononet", type=Path, help="for stills: SonoNet-16 as an ONNX file")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    out = options.out or SHIPPED / f"{options.name}.safetensors"
    if options.name in ("pose", "ventricles"):
        hearts = options.hearts or parser.error("pose needs --hearts FOLDER")
        recipe = pose if options.name == "pose" else ventricles
        recipe.build(out, hearts.absolute(), options.cache.absolute(), Workers(options.jobs))
    elif options.name == "embedding":
        embedding.build(out, options.cache, Workers(options.jobs))
    elif options.name == "outlines":
        if not (options.stills and options.chests):
            parser.error("outlines needs --stills and --chests")
        outlines.build(out, options.stills, options.chests, options.cache, Workers(options.jobs))
    else:
        paths = options.stills, options.chests, options.hearts, options.sononet
        if not all(paths):
            parser.error("stills needs --stills, --chests, --hearts and --sononet")
        sources = stills.Sources(*(path.absolute() for path in paths))
        stills.build(out, sources, options.cache.absolute(), Workers(options.jobs))


if __name__ == "__main__":
    main()
