"""Writing Enhanced US Volumes and 2D cines. Their headers are made from nothing, so they identify nobody."""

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


def _image(storage: UID, frames: int, rows: int, columns: int, history: PixelHistory) -> Dataset:
    empty = "PatientName PatientID PatientBirthDate PatientSex StudyDate StudyTime ReferringPhysicianName"
    dataset = _item(
        **dict.fromkeys([*empty.split(), "StudyID", "AccessionNumber", "PatientOrientation"], ""),
        SpecificCharacterSet="ISO_IR 192",
        SOPClassUID=storage,
        SOPInstanceUID=generate_uid(None),
        StudyInstanceUID=generate_uid(None),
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
    path: Path, frames: Array, pixel_mm: float, frame_time_ms: float | None, title: str, history: PixelHistory = _UNSAID
) -> None:
    """A calibrated ultrasound multi-frame image of uint8 (time, row, column) frames."""
    header = _image(CineStorage, len(frames), frames.shape[1], frames.shape[2], history)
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
            BodyPartExamined="HEART",
            SequenceOfUltrasoundRegions=[region],
            FrameIncrementPointer=0x0018_1063,
            FrameTime=format_number_as_ds(float(frame_time_ms or 0)),  # zero: not recorded
        )
    )
    _write(path, header, b"", frames)


def write_enhanced(path: Path, volume: Volume) -> None:
    grid = volume.grid
    assert isinstance(grid, AffineGrid)
    spacing = grid.spacing_mm
    axes = grid.affine[:3, :3] / spacing
    if not np.allclose(axes.T @ axes, np.eye(3), atol=1e-3):
        raise InputError(f"{path}: DICOM cannot hold this volume's skewed axes. Write NRRD or NIfTI.")
    if volume.history.burned_in:
        raise InputError(
            f"{path}: the source says that it has burned-in text, which an Enhanced US Volume may not hold. "
            "Write NRRD or NIfTI, or export the scan without annotations."
        )
    columns, rows, depth = grid.size
    history = replace(volume.history, burned_in=False)  # the only value that the standard allows here
    header = _image(EnhancedUSVolumeStorage, volume.frames * depth, rows, columns, history)
    header.setdefault("LossyImageCompression", "00")
    header.update(_enhanced_modules())
    pixel = [format_number_as_ds(float(step)) for step in spacing]
    measures = _item(PixelSpacing=pixel[1::-1], SliceThickness=pixel[2], SpacingBetweenSlices=pixel[2])
    description = _item(FrameType=_IMAGE_TYPE, VolumetricProperties="VOLUME", VolumeBasedCalculationTechnique="NONE")
    header.SharedFunctionalGroupsSequence = [
        _item(
            PixelMeasuresSequence=[measures],
            PlaneOrientationVolumeSequence=[_item(ImageOrientationVolume=axes[:, :2].T.ravel().tolist())],
            ImageDataTypeSequence=[_item(DataType="TISSUE_INTENSITY", AliasedDataType="NO")],
            USImageDescriptionSequence=[description],
            FrameVOILUTSequence=[_item(WindowCenter=128, WindowWidth=256)],
        )
    ]
    positions = [
        _sequence(0x0020_930E, _value(stream.POSITION, b"FD", pack("<3d", *grid.to_mm([0, 0, z]))))
        for z in range(depth)
    ]
    groups = []
    for phase in range(volume.frames):
        # With no recorded time, every offset is zero and the index alone orders the phases.
        seconds = pack("<d", phase * (volume.frame_time_ms or 0) / 1000)
        time = _sequence(0x0020_9310, _value(stream.TIME_OFFSET, b"FD", seconds))
        for z, position in enumerate(positions):
            content = _value(stream.DIMENSION_INDEX, b"UL", pack("<3I", phase + 1, z + 1, 1))
            groups.append(_sequence(0x0020_9111, content) + position + time)
    _write(path, header, _sequence(stream.PER_FRAME, *groups), volume.data)


def _enhanced_modules() -> Dataset:
    organisation = generate_uid(None)
    dimensions = ((stream.TIME_OFFSET, 0x0020_9310), (stream.POSITION, 0x0020_930E), (stream.DATA_TYPE, 0x0018_9807))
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
        UltrasoundAcquisitionGeometry="APEX",
        ApexPosition=[0.0, 0.0, 0.0],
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
