"""SonoNet-16 as a finder: it picks the likeliest of the 400 candidate planes, in the first phase.

python -m benchmarks.peer VOLUME
"""

import sys
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image

import stic
from planes.candidates import Candidates

PEER = Path(__file__).parents[2] / "shared/data/peers/sononet16.onnx"
CLASSES = {"A4C": 1, "TVV": 0, "TAS": 2, "LVOT": 9, "RVOT": 11}


def peer():
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(PEER, options)


def by_sononet(volume):
    planes, first, session, chances = Candidates.of(volume).planes(), volume.phase(0), peer(), []
    for plane in planes:
        picture = np.asarray(Image.fromarray(first.reslice(plane, 224)[0]).resize((288, 224)))
        chances.append(
            session.run(None, {"picture": ((picture - picture.mean()) / (picture.std() + 1e-6))[None, None]})[0][0]
        )
    return {view: planes[np.argmax(chances, 0)[number]] for view, number in CLASSES.items()}


if __name__ == "__main__":
    print(by_sononet(stic.load(sys.argv[1])))
