"""Writing Enhanced US Volumes and 2D cines. Their headers are made from nothing, so they identify nobody."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from struct import pack
from typing import Any

import numpy as np
from pydicom import Dataset, dcmwrite
from pydicom.dataset import FileMetaDataset
from pydicom.uid import UID, EnhancedUSVolumeStorage, ExplicitVRLittleEndian, generate_uid
from pydicom.uid import UltrasoundMultiFrameImageStorage as CineStorage
from pydicom.valuerep import format_number_as_ds

from planes.geometry import Array
from planes.grids import AffineGrid
from planes.volume import PixelHistory, Volume
from stic import __version__, files
from stic.errors import InputError
from stic.io import dicom_stream as stream
from stic.io.identity import voxel_hash

_IMAGE_TYPE = ["DERIVED", "PRIMARY", "VOLUME", "RESAMPLED"]
_UNSAID = PixelHistory()
_UNKNOWN_METHOD, _UNKNOWN_RATIO = "UNKNOWN", 1
_NO_DATE, _NO_TIME = "19000101", "000000"  # the standard demands some; a real one could identify a visit


def _item(**elements: Any) -> Dataset:
    dataset = Dataset()
    for keyword, value in elements.items():
        setattr(dataset, keyword, value)
    return dataset


def _code(value: str, scheme: str, meaning: str) -> list[Dataset]:
    return [_item(CodeValue=value, CodingSchemeDesignator=scheme, CodeMeaning=meaning)]


def _image(storage: UID, frames: int, rows: int, columns: int, history: PixelHistory, study: str | None) -> Dataset:
    empty = "PatientName PatientID PatientBirthDate PatientSex StudyDate StudyTime ReferringPhysicianName"
    dataset = _item(
        **dict.fromkeys([*empty.split(), "StudyID", "AccessionNumber", "PatientOrientation"], ""),
        SpecificCharacterSet="ISO_IR 192",
        SOPClassUID=storage,
        SOPInstanceUID=generate_uid(None),
        StudyInstanceUID=study or generate_uid(None),
        SeriesInstanceUID=generate_uid(None),
        Modality="US",
        Manufacturer="stic-planes",
        SoftwareVersions=__version__,
        SeriesNumber=1,
        InstanceNumber=1,
        ContentDate=_NO_DATE,
        ContentTime=_NO_TIME,
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        NumberOfFrames=frames,
        Rows=rows,
        Columns=columns,
        BitsAllocated=8,
        BitsStored=8,
        HighBit=7,
        PixelRepresentation=0,
    )
    if history.burned_in is not None:
        dataset.BurnedInAnnotation = "YES" if history.burned_in else "NO"
    if history.lossy:
        dataset.LossyImageCompression = "01"
        # The standard demands both, whether or not the source recorded them.
        dataset.LossyImageCompressionMethod = history.lossy_method or _UNKNOWN_METHOD
        dataset.LossyImageCompressionRatio = f"{history.lossy_ratio or _UNKNOWN_RATIO:.4g}"
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    return dataset


def study_of(volume: Volume) -> str:
    """One for all that is written of one heart. It comes from the voxels alone."""
    return f"2.25.{int(voxel_hash(volume), 16)}"


def _long(tag: int, form: bytes, length: int) -> bytes:
    return pack("<HH2sHI", tag >> 16, tag & 0xFFFF, form, 0, length)


def _value(tag: int, form: bytes, value: bytes) -> bytes:
    return pack("<HH2sH", tag >> 16, tag & 0xFFFF, form, len(value)) + value


def _sequence(tag: int, *items: bytes) -> bytes:
    body = b"".join(pack("<HHI", 0xFFFE, 0xE000, len(item)) + item for item in items)
    return _long(tag, b"SQ", len(body)) + body


def _write(path: Path, header: Dataset, groups: bytes, frames: Array) -> None:
    """pydicom writes the header; thousands of frame groups, and the pixels, are streamed after it."""
    with files.replacing(path) as draft, draft.open("wb") as file:
        dcmwrite(file, header, enforce_file_format=True)
        file.write(groups + _long(stream.PIXEL_DATA, b"OB", frames.size + frames.size % 2))
        for frame in frames:
            file.write(np.ascontiguousarray(frame).data)
        file.write(b"\0" * (frames.size % 2))


def write_cine(
    path: Path,
    frames: Array,
    pixel_mm: float,
    frame_time_ms: float | None,
    title: str,
    history: PixelHistory = _UNSAID,
    study: str | None = None,
    place: AffineGrid | None = None,
) -> None:
    """A calibrated ultrasound multi-frame image of uint8 (time, row, column) frames, perhaps with their `place`."""
    header = _image(CineStorage, len(frames), frames.shape[1], frames.shape[2], history, study)
    region = _item(
        RegionSpatialFormat=1,
        RegionDataType=1,
        RegionFlags=0,
        RegionLocationMinX0=0,
        RegionLocationMinY0=0,
        RegionLocationMaxX1=frames.shape[2] - 1,
        RegionLocationMaxY1=frames.shape[1] - 1,
        PhysicalUnitsXDirection=3,
        PhysicalUnitsYDirection=3,
        PhysicalDeltaX=pixel_mm / 10,
        PhysicalDeltaY=pixel_mm / 10,
    )
    header.update(
        _item(
            ImageType=["DERIVED", "SECONDARY"],
            SeriesDescription=title[:64],
            PixelSpacing=[format_number_as_ds(abs(float(pixel_mm)))] * 2,  # ITK does not read regions
            BodyPartExamined="HEART",
            SequenceOfUltrasoundRegions=[region],
            FrameIncrementPointer=0x0018_1063,
            FrameTime=format_number_as_ds(float(frame_time_ms or 0)),  # zero: not recorded
        )
    )
    if place:
        header.ImagePositionPatient = _decimals(place.affine[:3, 3])
        header.ImageOrientationPatient = _decimals((place.affine[:3, :2] / place.spacing_mm[:2]).T.ravel())
    _write(path, header, b"", frames)


def write_enhanced(path: Path, volume: Volume) -> None:
    """As PS3.3 A.59 asks, the Volume frame is that of the voxels; the patient's frame holds their pose."""
    if volume.history.burned_in:
        raise InputError(
            f"{path}: the source says that it has burned-in text, which an Enhanced US Volume may not hold. "
            "Write NRRD or NIfTI, or export the scan without annotations."
        )
    study, volume = study_of(volume), _right_handed(volume.cartesian())
    grid, spacing = volume.grid, volume.spacing_mm
    assert isinstance(grid, AffineGrid)
    axes = grid.affine[:3, :3] / spacing
    if not np.allclose(axes.T @ axes, np.eye(3), atol=1e-3):
        raise InputError(f"{path}: DICOM cannot hold this volume's skewed axes. Write NRRD or NIfTI.")
    columns, rows, depth = grid.size
    history = replace(volume.history, burned_in=False)  # the only value that the standard allows here
    header = _image(EnhancedUSVolumeStorage, volume.frames * depth, rows, columns, history, study)
    header.setdefault("LossyImageCompression", "00")
    header.update(_enhanced_modules(is_timed=bool(volume.frame_time_ms) or volume.frames == 1))

    across, down, between = _decimals(spacing)
    measures = _item(PixelSpacing=[down, across], SliceThickness=between, SpacingBetweenSlices=between)
    orientation = _item(ImageOrientationPatient=_decimals(axes[:, :2].T.ravel()))
    description = _item(FrameType=_IMAGE_TYPE, VolumetricProperties="VOLUME", VolumeBasedCalculationTechnique="NONE")
    header.SharedFunctionalGroupsSequence = [
        _item(
            PixelMeasuresSequence=[measures],
            PlaneOrientationSequence=[orientation],
            PlaneOrientationVolumeSequence=[_item(ImageOrientationVolume=[1.0, 0.0, 0.0, 0.0, 1.0, 0.0])],
            ImageDataTypeSequence=[_item(DataType="TISSUE_INTENSITY", AliasedDataType="NO")],
            USImageDescriptionSequence=[description],
            FrameVOILUTSequence=[_item(WindowCenter=128, WindowWidth=256)],
        )
    ]
    # ITK, and so 3D Slicer, reads this class's geometry only from the top level.
    header.update(_item(PixelSpacing=[down, across], SpacingBetweenSlices=between))
    header.update(orientation)
    header.ImagePositionPatient = _decimals(grid.affine[:3, 3])
    _write(path, header, _sequence(stream.PER_FRAME, *_frame_groups(volume)), volume.data)


def _right_handed(volume: Volume) -> Volume:
    """With its slices in the other order, if that is what it takes."""
    assert isinstance(volume.grid, AffineGrid)
    if np.linalg.det(volume.grid.affine) > 0:
        return volume
    return replace(volume, data=volume.data[:, ::-1], grid=volume.grid.with_slices_reversed())


def _decimals(numbers: Array) -> list[str]:
    return [format_number_as_ds(float(number)) for number in numbers]


def _frame_groups(volume: Volume) -> Iterator[bytes]:
    """Each frame's, with its elements in the order of their tags."""
    places = []
    for z in range(volume.size[2]):
        text = "\\".join(_decimals(volume.grid.to_mm([0, 0, z]))).encode()
        in_patient = _value(stream.PATIENT_POSITION, b"DS", text + b" " * (len(text) % 2))
        in_volume = _value(stream.POSITION, b"FD", pack("<3d", 0, 0, z * volume.spacing_mm[2]))
        places.append(
            _sequence(stream.PATIENT_POSITION_GROUP, in_patient) + _sequence(stream.VOLUME_POSITION_GROUP, in_volume)
        )
    for phase in range(volume.frames):
        number, time = _value(stream.TEMPORAL_INDEX, b"UL", pack("<I", phase + 1)), b""
        if volume.frame_time_ms or volume.frames == 1:
            seconds = pack("<d", phase * (volume.frame_time_ms or 0) / 1000)
            time = _sequence(stream.TIME_GROUP, _value(stream.TIME_OFFSET, b"FD", seconds))
        for z, place in enumerate(places):
            index = _value(stream.DIMENSION_INDEX, b"UL", pack("<3I", phase + 1, z + 1, 1))
            yield _sequence(stream.CONTENT_GROUP, number + index) + place + time


def _enhanced_modules(is_timed: bool) -> Dataset:
    """Without a recorded time, phases are indexed by their number."""
    organisation = generate_uid(None)
    dimensions = (
        (stream.TIME_OFFSET, stream.TIME_GROUP) if is_timed else (stream.TEMPORAL_INDEX, stream.CONTENT_GROUP),
        (stream.POSITION, stream.VOLUME_POSITION_GROUP),
        (stream.DATA_TYPE, stream.DATA_TYPE_GROUP),
    )
    return _item(
        ImageType=_IMAGE_TYPE,
        SourceImageSequence=[  # required of a derived image; the real source's UID could identify it
            _item(
                ReferencedSOPClassUID=EnhancedUSVolumeStorage,
                ReferencedSOPInstanceUID=generate_uid(None),
                PurposeOfReferenceCodeSequence=_code("121322", "DCM", "Source image for image processing operation"),
            )
        ],
        ManufacturerModelName="stic-planes",
        DeviceSerialNumber="0",
        AcquisitionDateTime=_NO_DATE + _NO_TIME,
        AcquisitionDuration=0.0,
        FrameOfReferenceUID=generate_uid(None),
        PositionReferenceIndicator="",
        VolumeFrameOfReferenceUID=generate_uid(None),
        UltrasoundAcquisitionGeometry="PATIENT",
        PatientFrameOfReferenceSource="ESTIMATED",
        VolumeToTransducerMappingMatrix=np.eye(4).ravel().tolist(),
        SynchronizationFrameOfReferenceUID="1.2.840.10008.15.1.1",
        SynchronizationTrigger="NO TRIGGER",
        AcquisitionTimeSynchronized="N",
        DimensionOrganizationType="3D_TEMPORAL",
        DimensionOrganizationSequence=[_item(DimensionOrganizationUID=organisation)],
        DimensionIndexSequence=[
            _item(DimensionOrganizationUID=organisation, DimensionIndexPointer=index, FunctionalGroupPointer=group)
            for index, group in dimensions
        ],
        AcquisitionContextSequence=[],
        PresentationLUTShape="IDENTITY",
        RescaleIntercept=0,
        RescaleSlope=1,
        AnatomicRegionSequence=_code("80891009", "SCT", "Heart"),
        ViewCodeSequence=_code("62824007", "SCT", "Transverse"),
        TransducerScanPatternCodeSequence=_code("125242", "DCM", "Volume scan pattern"),
        TransducerGeometryCodeSequence=_code("125253", "DCM", "Curved linear ultrasound transducer geometry"),
        TransducerBeamSteeringCodeSequence=_code("125258", "DCM", "Mechanical beam steering"),
        TransducerApplicationCodeSequence=_code("125261", "DCM", "External Transducer"),
        MechanicalIndex=0,
        BoneThermalIndex=0,
        CranialThermalIndex=0,
        SoftTissueThermalIndex=0,
        DepthsOfFocus=[0.0],
        DepthOfScanField=0,
    )
