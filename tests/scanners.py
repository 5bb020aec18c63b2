"""Files laid out as scanners and other programs write them, made without the project's writers."""

import struct
from dataclasses import replace

import cv2
import numpy as np
from pydicom import Dataset, dcmwrite
from pydicom.dataset import FileMetaDataset
from pydicom.uid import UID, ExplicitVRLittleEndian, RLELossless, generate_uid

from planes.geometry import NotFound, Plane
from planes.grids import AffineGrid, SectorGrid
from planes.noise import smooth_noise
from planes.volume import Volume
from stic.io.markups import Mark

PATIENT_ID, PATIENT_NAME = "ID-73019", "Doe^Jane"


def noise_volume(size=(20, 16, 12), frames=3, spacing=(0.4, 0.5, 0.6)):
    data = np.random.default_rng(0).integers(0, 256, (frames, *size[::-1]), np.uint8)
    return Volume(data, AffineGrid.from_spacing(size, spacing), 12.5 if frames > 1 else None)


def some_marks():
    plane = Plane((1, 2, 3), (0, 0.6, 0.8), (1, 0, 0), "A4C", 0.9, 50)
    return [Mark(plane, "accepted", "Zoë"), Mark(NotFound("TAS", "outside"), "absent")]


def fan(data, half_angle=0.35, step=0.5):
    _, planes, beams, samples = data.shape
    uneven = np.linspace(-1, 1, beams) * (1 + 0.1 * np.linspace(-1, 1, beams) ** 2)
    return Volume(data, SectorGrid(samples, 60.0, step, 15.0, half_angle * uneven, np.linspace(-0.4, 0.4, planes)))


def kretz(volume, extra=None):
    """`extra` adds items, or with None removes them."""
    grid = volume.grid
    items = {0x0110_0001: PATIENT_ID.encode() + b"\0", 0x0110_0002: PATIENT_NAME.encode()}
    items |= {0xC000_0001 + axis: struct.pack("<H", n) for axis, n in enumerate(grid.size)}
    if isinstance(grid, SectorGrid):
        reals = {
            0xC100_0001: grid.step_mm / 1000,
            0xC200_0001: grid.first_radius_mm / grid.step_mm,
            0xC200_0002: -grid.pivot_mm / grid.step_mm,
            0xC300_0001: grid.sweep_angles + np.pi / 2,
            0xC300_0002: grid.beam_angles + np.pi / 2,
        }
    else:
        reals = {0xC100_0001: grid.spacing_mm[0] / 1000}
    items |= {tag: np.asarray(value, "<f8").tobytes() for tag, value in reals.items()}
    items[0xD000_0001] = volume.data[0].tobytes()
    if volume.frames > 1:
        items |= {0xD400_0001: struct.pack("<I", volume.frames), 0xD600_0001: volume.data.tobytes()}
    items |= extra or {}
    body = (struct.pack("<HHI", t >> 16, t & 0xFFFF, len(v)) + v for t, v in items.items() if v is not None)
    return b"KRETZFILE 1.0   " + b"".join(body) + b"\xff\xff\xff\xff\0\0\0\0"


def with_power_doppler(path, volume, flow):
    extra = {0xC000_0201 + axis: struct.pack("<H", n) for axis, n in enumerate(volume.size)}
    path.write_bytes(kretz(volume, extra | {0xD000_0201: flow[0].tobytes(), 0xD600_0201: flow.tobytes()}))
    return path


def item(**elements):
    dataset = Dataset()
    dataset.update(elements)
    return dataset


def image(frames, sop_class="1.2.840.10008.5.1.4.1.1.3.1", **elements):
    bits = 8 * frames.itemsize
    dataset = item(
        SOPClassUID=sop_class,
        SOPInstanceUID=generate_uid(),
        StudyInstanceUID="",
        SeriesInstanceUID="",
        Modality="US",
        PatientID=PATIENT_ID,
        PatientName=PATIENT_NAME,
        NumberOfFrames=len(frames),
        Rows=frames.shape[1],
        Columns=frames.shape[2],
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        BitsAllocated=bits,
        BitsStored=bits,
        HighBit=bits - 1,
        PixelRepresentation=0,
    )
    dataset.add_new("PixelData", "OB" if bits == 8 else "OW", frames.tobytes())
    dataset.update(elements)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    return dataset


def write(path, dataset, syntax=ExplicitVRLittleEndian):
    if syntax == RLELossless:
        dataset.compress(RLELossless, encoding_plugin="pydicom")
    dataset.file_meta.TransferSyntaxUID = UID(syntax)
    dcmwrite(path, dataset, enforce_file_format=True)
    return path


def enhanced(
    path, volume, clock="offset", syntax=ExplicitVRLittleEndian, flow=False, bits=8, undefined_lengths=False, drop=0
):
    """Frames in a shuffled order."""
    x, y, z = volume.spacing_mm
    kinds = ["TISSUE_INTENSITY"] + ["FLOW_VELOCITY"] * flow
    places = [(t, k, kind) for t in range(volume.frames) for k in range(volume.size[2]) for kind in kinds][drop:]
    places = [places[i] for i in np.random.default_rng(1).permutation(len(places))]
    step = volume.frame_time_ms or 10
    groups = []
    for t, k, kind in places:
        percent = item(
            NominalPercentageOfCardiacPhase=100 * t / volume.frames, RRIntervalTimeNominal=step * volume.frames
        )
        times = {
            "offset": {"TemporalPositionSequence": [item(TemporalPositionTimeOffset=t * step / 1000)]},
            "delay": {"CardiacSynchronizationSequence": [item(NominalCardiacTriggerDelayTime=t * step)]},
            "percent": {"CardiacSynchronizationSequence": [percent]},
            "index": {"FrameContentSequence": [item(DimensionIndexValues=[t + 1, k + 1, 1])]},
        }
        position = [item(ImagePositionVolume=[0.0, 0.0, k * z])]
        groups.append(
            item(PlanePositionVolumeSequence=position, ImageDataTypeSequence=[item(DataType=kind)], **times[clock])
        )
    frames = np.array([volume.data[t, k] ^ (0 if kind == kinds[0] else 255) for t, k, kind in places])
    dataset = image(
        frames if bits == 8 else frames.astype("<u2") * 257,
        "1.2.840.10008.5.1.4.1.1.6.2",
        SharedFunctionalGroupsSequence=[item(PixelMeasuresSequence=[item(PixelSpacing=[f"{y:.8g}", f"{x:.8g}"])])],
        PerFrameFunctionalGroupsSequence=groups,
    )
    for element in dataset.iterall() if undefined_lengths else ():
        if element.VR == "SQ":
            element.is_undefined_length = True
            for part in element.value:
                part.is_undefined_length_sequence_item = True
    return write(path, dataset, syntax)


def kretz_in_dicom(path, stream):
    dataset = image(np.zeros((1, 8, 8), np.uint8), "1.2.840.10008.5.1.4.1.1.6.1")
    dataset.private_block(0x7FE1, "OTHER", create=True)
    dataset.private_block(0x7FE1, "KRETZ_US", create=True).add_new(0x01, "OB", stream)
    return write(path, dataset)


def qlab(path, volume):
    x, y, z = volume.spacing_mm / 10
    dataset = image(volume.data.reshape(-1, *volume.data.shape[2:]), "1.2.840.113543.6.6.1.3.10002")
    dataset.update(
        item(NumberOfFrames=volume.frames, PhysicalDeltaX=x, PhysicalDeltaY=y, FrameTime=volume.frame_time_ms)
    )
    block = dataset.private_block(0x3001, "Philips3D", create=True)
    block.add_new(0x01, "UL", volume.size[2])
    block.add_new(0x03, "FD", z)
    return write(path, dataset)


def affiniti(path, volume):
    dataset = image(volume.data[0])
    dataset.private_block(0x200D, "Philips US Imaging DD 036", create=True).add_new(0x03, "FD", list(volume.spacing_mm))
    return write(path, dataset)


def video(path, frames, codec="FFV1", rate=25):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), rate, frames.shape[:0:-1])
    for frame in frames:
        writer.write(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR))
    writer.release()
    return path


def ramp(frames=5):
    """Every voxel tells its own place."""
    t, z, y, x = np.indices((frames, 8, 10, 12))
    return Volume(
        (10 + x + 4 * y + 9 * z + 25 * t).astype(np.uint8),
        AffineGrid.from_spacing((12, 10, 8), (0.4, 0.5, 0.6)),
        20.0 if frames > 1 else None,
    )


def as_slicer_shows(volume):
    """A Cartesian volume that was written as Kretz or QLAB, whose axes are taken for R, A and S."""
    return replace(volume, grid=AffineGrid(volume.size, np.diag([-1, -1, 1, 1]) @ volume.grid.affine))


def on_screen(frames, side=256, name="DOE JANE 1990-04-01"):
    """Frames on a black screen of 480 x 400, under a line of text."""
    screens = np.zeros((len(frames), 400, 480), np.uint8)
    top, left = 90, 240 - side // 2
    for screen, frame in zip(screens, frames, strict=True):
        screen[top : top + side, left : left + side] = cv2.resize(frame, (side, side))
        cv2.putText(screen, name, (20, 40), cv2.FONT_HERSHEY_SIMPLEX, 0.9, 255, 2)
    return screens


def scene(seed, frames=60, size=74):
    """Drifting clouds."""
    clouds = smooth_noise(np.random.default_rng(seed), (frames, size, size), [7, 6, 6])
    return np.clip(110 + 45 * clouds, 0, 255).astype(np.uint8)
