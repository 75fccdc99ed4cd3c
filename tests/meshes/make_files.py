"""Writes files/ and meshes/samples/ with other programs' writers, so that the readers are not tested against
themselves. Needs numpy, scipy, tifffile, imagecodecs, pillow, h5py, hdf5storage, mrcfile, nibabel, SimpleITK,
pynrrd, pydicom, pylibjpeg-openjpeg, vtk and aimio-py. The folder under files/ says which image a file holds:
see formats_test.cpp and geometry_test.cpp.
"""

import gzip
import shutil
import struct
import zlib
from pathlib import Path
from typing import Any, TypeAlias

import h5py
import hdf5storage
import mrcfile
import nibabel
import nrrd
import numpy as np
import py_aimio
import pydicom
import scipy.io
import SimpleITK
import tifffile
import vtk
from numpy.typing import NDArray
from PIL import Image
from scipy.spatial.transform import Rotation
from vtk.util.numpy_support import numpy_to_vtk

Array: TypeAlias = NDArray[Any]

ROOT = Path(__file__).parent / "files"
PLAIN, PLACED, SPACED, TURNED, BINARY, SIGNED, SPECIAL = FOLDERS = [
    ROOT / n for n in ("plain", "placed", "spaced", "turned", "binary", "signed", "special")
]
SAMPLES = Path(__file__).parents[2] / "meshes" / "samples"

Z, Y, X = np.indices((5, 3, 17))
LABELS = ((X + 20 * Y + 7 * Z) % 100).astype(np.uint8)
BITS = LABELS % 3 == 0
DIRECTIONS = np.stack([X, Y, Z], axis=-1).astype(np.float32)
SPACING = np.array([0.02, 0.025, 0.04])
CORNER = np.array([1, -2, 3]) * SPACING
CENTRE = CORNER + SPACING / 2


def write_arrays() -> None:
    for name, code in {"u1": "u1", "i2_big": ">i2", "f2": "f2", "i8_big": ">i8", "u8": "u8"}.items():
        np.save(PLAIN / f"{name}.npy", LABELS.astype(code))
    np.save(PLAIN / "fortran.npy", np.asfortranarray(LABELS))
    np.save(PLAIN / "trailing_axis.npy", LABELS[..., None])
    with open(PLAIN / "version_2.NPY", "wb") as file:
        np.lib.format.write_array(file, LABELS, version=(2, 0))
    np.save(BINARY / "bool.npy", BITS)
    np.save(SIGNED / "i8.npy", LABELS.astype("i8") - 50)
    np.save(SPECIAL / "xyz.npy", LABELS.T.copy())
    np.save(SPECIAL / "complex.npy", np.zeros((2, 2, 2), "c8"))
    np.save(SPECIAL / "huge_label.npy", np.full((2, 2, 2), 2**53 + 1))
    halves = [gzip.compress(part.tobytes(), mtime=0) for part in (LABELS[:2], LABELS[2:])]
    (SPECIAL / "two_members.raw.gz").write_bytes(b"".join(halves))


def write_hdf5() -> None:
    with h5py.File(PLAIN / "nested.h5", "w") as file:
        file.create_dataset("a/b/c", data=LABELS[..., None].astype(">i4"), chunks=(2, 2, 8, 1), compression=9)
        file["table"] = np.eye(2)
    for name, order in {"fans": "xyz", "fans_fixed": np.bytes_("xyz")}.items():
        with h5py.File(PLAIN / f"{name}.hdf5", "w") as file:
            file.create_dataset("ms", data=LABELS.T).attrs["permute_order"] = order
    with h5py.File(BINARY / "bool.h5", "w") as file:
        file["bits"] = BITS
    with h5py.File(SPECIAL / "several.h5", "w") as file:
        file.create_dataset("scan/labels", data=LABELS).attrs["element_size_um"] = SPACING[::-1]
        file["scan/bits"] = BITS
        file["link"] = h5py.SoftLink("scan/labels")
        file["scan/axes"] = DIRECTIONS
    with h5py.File(SPECIAL / "lzf.h5", "w") as file:
        file.create_dataset("data", data=0 * LABELS, compression="lzf")
    with h5py.File(SPECIAL / "unwritten.h5", "w") as file:
        file.create_dataset("data", (5000, 5000, 5000), "u1")


def write_tiffs() -> None:
    variants: dict[str, tuple[str, dict[str, Any]]] = {
        "lzw": ("u2", {"compression": "lzw", "predictor": True, "rowsperstrip": 2}),
        "deflate_tiles": ("u4", {"compression": "zlib", "tile": (16, 16)}),
        "packbits": ("u1", {"compression": "packbits"}),
        "bigtiff_big_endian": ("f4", {"bigtiff": True, "byteorder": ">"}),
        "min_is_white": ("u1", {"photometric": "miniswhite", "resolution": (72, 72)}),
        "palette": ("u1", {"colormap": np.arange(768, dtype="u2").reshape(3, 256)[:, ::-1] * 85}),
        "imagej_without_axes": ("u1", {"imagej": True}),
        "one_directory": (
            "u2",
            {"imagej": True, "truncate": True, "byteorder": ">", "metadata": {"axes": "ZYX"}},
        ),
    }
    for name, (code, options) in variants.items():
        tifffile.imwrite(PLAIN / f"{name}.tif", LABELS.astype(code), **options)
    tifffile.imwrite(PLAIN / "rgb.TIFF", np.stack([LABELS] * 3, -1), photometric="rgb")
    tifffile.imwrite(PLAIN / "rgb_planes.tif", np.stack([LABELS] * 3, 1), photometric="rgb", planarconfig=2)
    tifffile.imwrite(BINARY / "bits.tif", BITS)
    tifffile.imwrite(SIGNED / "i2.tif", LABELS.astype("i2") - 50)
    scale = {"axes": "ZYX", "unit": "mm", "spacing": SPACING[2], "xorigin": -1, "yorigin": 2, "zorigin": -3}
    tifffile.imwrite(PLACED / "imagej.tif", LABELS, imagej=True, resolution=1 / SPACING[:2], metadata=scale)
    sizes = {f"PhysicalSize{axis}": size for axis, size in zip("XYZ", SPACING, strict=True)}
    tifffile.imwrite(SPECIAL / "scan.ome.tif", LABELS, metadata={"axes": "ZYX", **sizes})
    tifffile.imwrite(SPECIAL / "colour.tif", np.stack([LABELS, LABELS, LABELS + 1], -1), photometric="rgb")
    tifffile.imwrite(SPECIAL / "channels.tif", np.stack([LABELS[:2]] * 2, 1), imagej=True)
    tifffile.imwrite(SPECIAL / "deep_page.tif", LABELS, volumetric=True, metadata=None)
    with tifffile.TiffWriter(SPECIAL / "unequal.tif") as file:
        file.write(LABELS[0])
        file.write(LABELS[1, :2])


def write_slices(folder: Path, extension: str, volume: Array, mode: str = "", **options: str) -> None:
    folder.mkdir()
    for z, pixels in enumerate(volume):
        picture = Image.fromarray(pixels)
        if mode == "P":
            picture.putpalette(bytes((37 * i) % 256 for i in range(300)))
        elif mode:
            picture = picture.convert(mode)
        picture.save(folder / f"scan_2_{z + 8}.{extension}", **options)


def write_folders() -> None:
    write_slices(PLAIN / "tiff_slices", "TIF", LABELS)
    write_slices(PLAIN / "png_16", "png", LABELS.astype("u2"))
    write_slices(PLAIN / "png_rgba", "png", LABELS, "RGBA")
    write_slices(PLAIN / "png_palette", "png", LABELS, "P")
    write_slices(PLAIN / "bmp_palette", "bmp", LABELS, "P")
    write_slices(PLAIN / "bmp_rgb", "bmp", LABELS, "RGB")
    write_slices(BINARY / "png_bits", "png", BITS)
    write_slices(BINARY / "bmp_bits", "bmp", BITS)
    write_slices(BINARY / "fax", "tif", BITS, compression="group4")
    Image.fromarray(LABELS[0, :2].astype("u2")).save(SPECIAL / "small.png")
    Image.fromarray(np.stack([LABELS[0], LABELS[1], LABELS[0]], -1)).save(SPECIAL / "colour.png")


def vtk_image(on_cells: bool, start: int = 0, **arrays: Array) -> vtk.vtkImageData:
    image = vtk.vtkImageData()
    shape = next(iter(arrays.values())).shape[2::-1]
    image.SetExtent([end for count in shape for end in (start, start + count - 1 + on_cells)])
    image.SetSpacing(SPACING)
    image.SetOrigin((CORNER if on_cells else CENTRE) - start * SPACING)
    for name, values in arrays.items():
        array = numpy_to_vtk(values.reshape(np.prod(shape), -1), deep=True)
        array.SetName(name)
        (image.GetCellData() if on_cells else image.GetPointData()).AddArray(array)
    return image


def write_vtk(path: Path, image: vtk.vtkImageData, *settings: str) -> None:
    writer = vtk.vtkXMLImageDataWriter() if path.suffix == ".vti" else vtk.vtkDataSetWriter()
    writer.SetFileName(str(path))
    writer.SetInputData(image)
    for setting in settings:
        getattr(writer, setting)()
    writer.Write()


def write_vtks() -> None:
    cells, points = vtk_image(True, data=LABELS), vtk_image(False, data=LABELS.astype("i8"))
    write_vtk(PLACED / "ascii.vti", cells, "SetDataModeToAscii")
    write_vtk(PLACED / "inline.vti", points, "SetDataModeToBinary", "SetByteOrderToBigEndian")
    write_vtk(PLACED / "lz4.vti", cells, "SetCompressorTypeToLZ4", "SetHeaderTypeToUInt64")
    write_vtk(PLACED / "lzma.vti", vtk_image(True, -4, data=LABELS.astype("f4")), "SetCompressorTypeToLZMA")
    shifted = vtk_image(False, 7, data=LABELS)
    write_vtk(PLACED / "raw.vti", shifted, "SetCompressorTypeToNone", "EncodeAppendedDataOff")
    write_vtk(PLACED / "field.vtk", points)
    doubles = vtk_image(False, data=LABELS.astype("f8"))
    doubles.GetPointData().SetActiveScalars("data")
    write_vtk(PLACED / "ascii_doubles.vtk", doubles)
    cells.GetCellData().SetActiveScalars("data")
    write_vtk(PLACED / "binary.vtk", cells, "SetFileTypeToBinary")
    write_vtk(PLACED / "ascii.vtk", cells)
    write_vtk(
        SPECIAL / "several.vti", vtk_image(True, labels=LABELS, bits=BITS.astype("u1"), axes=DIRECTIONS)
    )


def nifti(kind: type[Any], values: Array, byte_order: str = "<") -> nibabel.Nifti1Pair:
    affine = np.diag([*SPACING, 1])
    affine[:3, 3] = CENTRE
    return kind(values.T, affine, kind.header_class(endianness=byte_order), dtype=values.dtype)


def write_medical() -> None:
    nifti(nibabel.Nifti1Image, LABELS.astype("f4")).to_filename(PLACED / "float.nii.gz")
    nifti(nibabel.Nifti1Image, LABELS.astype("i2"), ">").to_filename(PLACED / "big_endian.nii")
    nifti(nibabel.Nifti2Image, LABELS.astype("u2"), ">").to_filename(PLACED / "version_2.nii")
    nifti(nibabel.Nifti1Pair, LABELS).to_filename(PLACED / "pair.hdr")
    for path, stored, scaling in (
        (PLACED / "scaled.nii", 4 * LABELS.astype("i2") + 6, (0.25, -1.5)),
        (SIGNED / "shifted.nii", LABELS, (1, -50)),
    ):
        scaled = nifti(nibabel.Nifti1Image, stored)
        scaled.header.set_slope_inter(*scaling)
        scaled.to_filename(path)
    nifti(nibabel.Nifti1Image, np.where(BITS, np.float32("nan"), LABELS)).to_filename(SPECIAL / "nan.nii.gz")
    nifti(nibabel.Nifti1Image, np.stack([LABELS] * 2)).to_filename(SPECIAL / "times.nii.gz")

    image = SimpleITK.GetImageFromArray(LABELS.astype("u2"))
    image.SetSpacing(SPACING)
    image.SetOrigin(CENTRE)
    for extension in ("mha", "mhd", "nrrd", "nhdr"):
        SimpleITK.WriteImage(image, PLACED / f"{extension}.{extension}", False)
        SimpleITK.WriteImage(image, PLACED / f"{extension}_packed.{extension}", True)
    for encoding in ("ascii", "bzip2"):
        header = {
            "encoding": encoding,
            "space directions": np.diag(SPACING),
            "space origin": CENTRE,
            "space dimension": 3,
        }
        nrrd.write(str(PLACED / f"{encoding}.nrrd"), LABELS.T.astype(">i2"), header)


def write_dicom(folder: Path, compress: bool) -> None:
    folder.mkdir()
    for z, pixels in enumerate(LABELS):
        data = pydicom.Dataset()
        data.SOPClassUID = pydicom.uid.CTImageStorage
        data.SeriesInstanceUID, data.SeriesNumber = f"2.25.{1 + compress}", 1 + compress
        data.Modality, data.SliceThickness = "CT", 1
        data.ImagePositionPatient = [f"{c:.6f}" for c in CENTRE + SPACING * [0, 0, z]]
        data.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
        data.PixelSpacing = list(SPACING[1::-1])
        data.RescaleSlope, data.RescaleIntercept = 1, -1000 - z
        data.set_pixel_data(pixels.astype("i2") + 1000 + z, "MONOCHROME2", 12)
        if compress:
            data.compress(pydicom.uid.RLELossless)
        data.SOPInstanceUID = f"{data.SeriesInstanceUID}.{z + 1}"
        # The names are out of order, as in many exports.
        name = f"{3 * z % 5}.dcm" if compress else f"IM{3 * z % 5}"
        data.save_as(folder / name, enforce_file_format=True)


def write_aim_version_2(path: Path, type_code: int, margin: int, data: bytes, expected: Array) -> None:
    """aimio-py writes version 3 only, but it can confirm what these files hold."""
    header = struct.pack("<15i48x", 16, 0, 0, 0, 0, type_code, 1, -2, 3, *expected.shape[::-1], *[margin] * 3)
    header += (4 * SPACING).astype("<f4").view("<u2").reshape(3, 2)[:, ::-1].tobytes() + bytes(20)
    path.write_bytes(struct.pack("<5i", 20, len(header), 0, len(data), 0) + header + data)
    np.testing.assert_array_equal(py_aimio.read_aim(str(path))[0], expected)


def write_scanco() -> None:
    runs = np.stack([LABELS, np.ones_like(LABELS)], -1).tobytes()
    write_aim_version_2(PLACED / "version_2.aim", 0x80002, 0, struct.pack("<i", 4 + len(runs)) + runs, LABELS)
    cubes = np.pad(BITS, (0, 1)).reshape(3, 2, 2, 2, 9, 2).transpose(0, 2, 4, 1, 3, 5)
    packed = np.packbits(cubes.ravel(), bitorder="little").tobytes()
    write_aim_version_2(BINARY / "cubes.aim", 0x60001, 0, packed + b"\x01", BITS)
    inner = np.repeat([127, 0], [300, 43]).reshape(7, 7, 7)
    write_aim_version_2(
        SPECIAL / "margin.aim", 0x150001, 1, bytes([9, 0, 0, 0, 127, 0, 255, 46, 43]), np.pad(inner, 1)
    )

    header = struct.pack("<16si24x6i440xi", b"CTDATA-HEADER_V1", 3, 17, 3, 5, 340, 75, 200, 1)
    (SPECIAL / "scan.isq").write_bytes(header + bytes(512) + LABELS.astype("<i2").tobytes())

    meta = {"element_size": tuple(SPACING), "position": (1, -2, 3), "processing_log": ""}
    for path, values in (
        (PLACED / "runs.aim", LABELS.astype("i1")),
        (PLACED / "short.AIM", LABELS.astype("i2")),
        (PLACED / "float.aim", LABELS.astype("f4")),
        (BINARY / "runs.aim", BITS.astype("i1")),
    ):
        py_aimio.write_aim(str(path), values, meta)


def dicom_item(**attributes: object) -> pydicom.Dataset:
    item = pydicom.Dataset()
    item.update(attributes)
    return item


def save_dicom(path: Path, pixels: Array, bits: int = 16, syntax: str = "", **attributes: object) -> None:
    data = dicom_item(SOPClassUID=pydicom.uid.CTImageStorage, SeriesInstanceUID="2.25.3", SeriesNumber=3)
    data.set_pixel_data(pixels, "MONOCHROME2", bits)
    if syntax:
        data.compress(syntax)
    data.SOPInstanceUID = "2.25.3.1"
    data.update(attributes)
    path.parent.mkdir(exist_ok=True)
    data.save_as(path, enforce_file_format=True)


def decimals(numbers: Array) -> list[str]:
    return [f"{number:.9f}" for number in numbers]


def save_enhanced_dicom(path: Path, slices: list[int], heights: list[float] | None = None) -> None:
    """Each frame has a slope and an intercept of its own."""
    shared = dicom_item(
        PlaneOrientationSequence=[dicom_item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
        PixelMeasuresSequence=[dicom_item(PixelSpacing=list(SPACING[1::-1]), SliceThickness=1)],
    )
    frames = [
        dicom_item(
            PlanePositionSequence=[
                dicom_item(ImagePositionPatient=decimals(CENTRE + SPACING * [0, 0, height]))
            ],
            PixelValueTransformationSequence=[dicom_item(RescaleSlope=0.5**z, RescaleIntercept=-z)],
        )
        for z, height in zip(slices, heights or slices, strict=True)
    ]
    save_dicom(
        path,
        np.stack([(LABELS[z].astype("i2") + z) * 2**z for z in slices]),
        SOPClassUID=pydicom.uid.EnhancedCTImageStorage,
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=frames,
    )


def write_unusual_dicom() -> None:
    save_enhanced_dicom(PLACED / "frames.dcm", [0, 3, 1, 2, 4])
    for name, slices in {"a": [3, 4], "b": [0], "c": [2, 1]}.items():
        save_enhanced_dicom(PLACED / "dicom_enhanced" / f"{name}.dcm", slices)
    save_enhanced_dicom(SPECIAL / "frame_gap.dcm", [0, 1, 2, 4])
    save_enhanced_dicom(SPECIAL / "two_times.dcm", [0, 1, 2, 3], [0, 1, 0, 1])
    # Steps of 0.625, rounded to two decimals.
    save_enhanced_dicom(
        SPECIAL / "rounded.dcm", [0, 1, 2, 3, 4], [h / SPACING[2] for h in (0, 0.62, 1.25, 1.88, 2.5)]
    )
    pixel = {"PixelSpacing": list(SPACING[1::-1])}
    save_dicom(
        SPACED / "capture.dcm",
        LABELS,
        8,
        SpacingBetweenSlices=SPACING[2],
        SliceThickness=1,
        **pixel,
        SOPClassUID=pydicom.uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    )
    save_dicom(SPECIAL / "depth_only.dcm", LABELS, 8, SpacingBetweenSlices=1.2)
    save_dicom(
        BINARY / "bits.dcm",
        LABELS,
        8,
        BitsAllocated=1,
        BitsStored=1,
        HighBit=0,
        SliceThickness=1,
        **pixel,
        PixelData=pydicom.pixels.pack_bits(BITS.astype("u1")),
        SOPClassUID=pydicom.uid.SegmentationStorage,
    )
    table = dicom_item(LUTDescriptor=[100, 10, 16])
    table.add_new("LUTData", "OW", np.arange(99, -1, -1, dtype="<u2").tobytes())
    for z, pixels in enumerate(LABELS):
        name = f"{3 * z % 5}.dcm"
        save_dicom(
            SPACED / "dicom_located" / name,
            109 - pixels,
            8,
            SliceLocation=f"{z * SPACING[2]:.2f}",
            ModalityLUTSequence=[table],
            **pixel,
        )
        save_dicom(
            SPACED / "dicom_numbered" / name,
            pixels,
            8,
            InstanceNumber=z + 1,
            SliceThickness=SPACING[2],
            **pixel,
        )
    # JPEG 2000 needs a larger picture. Its stream says unsigned, and the header signed.
    unsigned = (np.tile(LABELS[0], (11, 2)).astype("i2") - 50).astype("u2") % 2**13
    save_dicom(
        SPECIAL / "unsigned_stream.dcm", unsigned, 13, pydicom.uid.JPEG2000Lossless, PixelRepresentation=1
    )


def amira_file(
    parameters: str, sections: dict[str, bytes], size: Array, style: str = "BINARY-LITTLE-ENDIAN"
) -> bytes:
    """Amira has no free writer. `sections` maps each declaration to its data."""
    text = f"# AmiraMesh {style} 2.1\n\ndefine Lattice {words(size)}\n\nParameters {{\n{parameters}\n}}\n\n"
    text += "".join(f"Lattice {declaration}\n" for declaration in sections) + "\n# Data section follows"
    return (
        text.encode()
        + b"".join(b"\n@%d\n%b" % numbered for numbered in enumerate(sections.values(), 1))
        + b"\n"
    )


def words(numbers: Array) -> str:
    return " ".join(f"{number:.15g}" for number in np.ravel(numbers))


def write_amira() -> None:
    size = np.array(LABELS.shape[::-1])
    box = (
        f'\tBoundingBox {words(np.stack([CENTRE, CENTRE + (size - 1) * SPACING], 1))},\n\tCoordType "uniform"'
    )
    packed = zlib.compress(LABELS.astype("<f4").tobytes())
    runs = b"".join(bytes([128 + 16, *row[:16], 1, row[16]]) for row in LABELS.reshape(-1, 17))
    for name, style, declaration, data in (
        ("big_endian", "BINARY", "{ ushort Data } = @1", LABELS.astype(">u2").tobytes()),
        ("zip", "BINARY-LITTLE-ENDIAN", f"{{ float Data }} @1(HxZip,{len(packed)})", packed),
        ("runs", "3D BINARY", f"{{ byte Labels }} @1(HxByteRLE,{len(runs)})", runs),
        ("text", "3D ASCII", "{ int Data } @1", words(LABELS).encode()),
    ):
        (PLACED / f"{name}.am").write_bytes(amira_file(box, {declaration: data}, size, style))
    fields = {"{ float[3] axes } @1": DIRECTIONS.tobytes(), "{ byte labels } @2": LABELS.tobytes()}
    (SPECIAL / "fields.am").write_bytes(amira_file(box, fields, size))


def write_laboratory_formats() -> None:
    scipy.io.savemat(PLAIN / "version_5.mat", {"scan": LABELS.T, "voxel": 0.02, "note": "text"})
    scipy.io.savemat(PLAIN / "version_7.mat", {"scan": LABELS.T.astype("f8")}, do_compression=True)
    hdf5storage.savemat(
        str(PLAIN / "version_7_3.mat"), {"scan": LABELS.T.astype("i2")}, store_python_metadata=False
    )
    scipy.io.savemat(SPECIAL / "two.mat", {"labels": LABELS.T, "bits": BITS.T})
    for name, code in {"short.mrc": ">i2", "float.rec": "f4"}.items():
        with mrcfile.new(PLACED / name, LABELS.astype(code), overwrite=True) as file:
            file.voxel_size = tuple(SPACING)
            file.header.origin = tuple(CENTRE)
    (SPACED / "nikon.raw").write_bytes(b"head" + np.pad(LABELS, 1).astype("<f4").tobytes())
    (SPACED / "nikon.vgi").write_bytes(
        b"{volume1}\r\n[representation]\r\ndatatype = unsigned integer\r\nbitsperelement = 16\r\n[file1]\r\n"
        b"RegionOfInterestStart = 1 1 1\r\nRegionOfInterestEnd = 17 3 5\r\nSkipHeader = 4\r\n"
        b"Size = 19 5 7\r\nName = D:\\CT\\Nikon.RAW\r\nDatatype = float\r\nBitsPerElement = 32\r\n"
        b"FileFormat = raw\r\n{volumeprimitive1}\r\n"
        b"[geometry]\r\nresolution = 0.02 0.025 0.04\r\nunit = mm\r\n"
    )
    write_amira()


def write_unusual_hdf5() -> None:
    with h5py.File(PLACED / "version_7.dream3d", "w") as file:
        file["DataContainers/Box/CellData/FeatureIds"] = LABELS[..., None].astype("i4")
        for name, values in {"SPACING": SPACING, "ORIGIN": CORNER}.items():
            file[f"DataContainers/Box/_SIMPL_GEOMETRY/{name}"] = values.astype("f4")
    with h5py.File(PLACED / "nx.dream3d", "w") as file:
        file["DataStructure/Box/Cell Data/FeatureIds"] = LABELS[..., None]
        file["DataStructure/Box"].attrs.update(_SPACING=SPACING.astype("f4"), _ORIGIN=CORNER.astype("f4"))
    with h5py.File(SPECIAL / "parosol.h5", "w") as file:
        file["Image_Data/Image"], file["Image_Data/Voxelsize"] = LABELS.astype("f2"), 0.05
    with h5py.File(SIGNED / "twelve_bits.h5", "w") as file:
        narrow = h5py.h5t.STD_I16BE.copy()
        narrow.set_precision(12)
        h5py.h5d.create(file.id, b"data", narrow, h5py.h5s.create_simple(LABELS.shape))
        file["data"][...] = LABELS.astype("i2") - 50
    with h5py.File(SPECIAL / "half_written.h5", "w") as file:
        file.create_dataset("data", LABELS.shape, "u1", chunks=(1, 3, 17))[:3] = LABELS[:3]
    with h5py.File(SPECIAL / "latest.h5", "w", libver="latest") as file:
        file.create_dataset("data", data=LABELS, compression="gzip")
    layout = h5py.VirtualLayout(LABELS.shape, "u1")
    layout[:] = h5py.VirtualSource("several.h5", "scan/labels", LABELS.shape)
    with h5py.File(SPECIAL / "virtual.nxs", "w") as file:
        file.create_virtual_dataset("data", layout)


def write_unusual_tiffs() -> None:
    def write_imagej(path: Path, values: Array, keys: str, resolution: tuple[Any, Any]) -> None:
        description = "ImageJ=1.54f images=5 slices=5 " + keys
        tifffile.imwrite(
            path, values, description=description.replace(" ", "\n"), resolution=resolution, metadata=None
        )

    write_imagej(SIGNED / "imagej.tif", LABELS.astype("u2") + 32768 - 50, "cf=0 c0=-32768.0 c1=1.0", (1, 1))
    write_imagej(SPACED / "units.tif", LABELS, r"unit=mm yunit=\u00B5m zunit=nm spacing=40000", (50, (1, 25)))
    write_imagej(
        SPECIAL / "rounded.tif", LABELS, "unit=micron spacing=60.7", ((16474, 10**6), (16474, 10**6))
    )
    sizes = {"axes": "ZYX", "PhysicalSizeX": 0.02, "PhysicalSizeXUnit": "mm", "PhysicalSizeY": 25}
    tifffile.imwrite(SPECIAL / "no_z.ome.tif", LABELS, metadata=sizes)
    sizes |= {"PhysicalSizeZ": 40000, "PhysicalSizeZUnit": "nm"}
    tifffile.imwrite(SPACED / "units.ome.tif", LABELS, metadata=sizes)
    with tifffile.TiffWriter(SPECIAL / "two.ome.tif") as file:
        file.write(BITS.astype("u2"), metadata={"Name": "bits", **sizes})
        file.write(LABELS, metadata={"Name": "labels", **sizes})
    (SPACED / "ome_slices").mkdir()
    planes = "".join(
        f'<TiffData FirstZ="{z}"><UUID FileName="z{z}.ome.tif">{z}</UUID></TiffData>' for z in range(5)
    )
    for z, pixels in enumerate(LABELS):
        keys = " ".join(f'{key}="{value}"' for key, value in sizes.items())
        xml = f'<OME UUID="{z}"><Image ID="0"><Pixels SizeZ="5" {keys}>{planes}</Pixels></Image></OME>'
        tifffile.imwrite(SPACED / "ome_slices" / f"z{z}.ome.tif", pixels, description=xml, metadata=None)
    tifffile.imwrite(
        SPECIAL / "two_samples.tif", np.stack([LABELS] * 2, -1), photometric="minisblack", planarconfig=1
    )


def write_unusual_medical() -> None:
    layers = np.stack([BITS.T, LABELS.T])
    header = {"Segment0_Name": "bits", "Segment0_Layer": 0, "Segment1_Name": "labels", "Segment1_Layer": 1}
    nrrd.write(str(SPECIAL / "layers.seg.nrrd"), layers, {"kinds": ["list", *["domain"] * 3], **header})
    nrrd.write(
        str(SPECIAL / "layers_last.nrrd"),
        np.moveaxis(layers, 0, -1),
        {"kinds": [*["domain"] * 3, "list"], **header},
    )
    spm = nibabel.Spm2AnalyzeImage(2 * LABELS.T, None)
    spm.header.set_zooms(SPACING)
    spm.header.set_slope_inter(0.5)
    spm.to_filename(SPACED / "spm.hdr")
    sheared = np.array([[1, 0, 0, 0], [0, 1, 0.2, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    nibabel.Nifti1Image(LABELS.T, sheared).to_filename(SPECIAL / "sheared.nii")
    image = SimpleITK.GetImageFromArray(LABELS)
    image.SetDirection((sheared[:3, :3] / np.linalg.norm(sheared[:3, :3], axis=0)).ravel())
    for extension in ("mha", "nrrd"):
        SimpleITK.WriteImage(image, SPECIAL / f"sheared.{extension}")
    cells = vtk_image(True, data=LABELS)
    cells.SetDirectionMatrix(image.GetDirection())
    write_vtk(SPECIAL / "sheared.vti", cells)
    write_vtk(SPECIAL / "blanked.vti", vtk_image(True, data=LABELS, vtkGhostType=32 * BITS.astype("u1") + 1))


def turned(order: tuple[int, int, int], flipped: tuple[int, ...]) -> tuple[Array, Array]:
    """The values [x][y][z] and the affine in LPS of one specimen, which lies 30 degrees about [1, 2, 2]."""
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_rotvec([10, 20, 20], degrees=True).as_matrix() * SPACING
    affine[:3, 3] = 3, -2, 1
    values, affine = LABELS.T.transpose(order), affine[:, [*order, 3]]
    for axis in flipped:
        affine[:, 3] += (values.shape[axis] - 1) * affine[:, axis]
        affine[:, axis] *= -1
    return np.flip(values, flipped), affine


def write_turned() -> None:
    to_ras = np.diag([-1, -1, 1, 1])
    values, affine = turned((2, 0, 1), (0,))
    image = nibabel.Nifti1Image(values, to_ras @ affine)
    image.header.set_zooms((1, 1, 1))
    image.header.set_xyzt_units("mm")
    image.to_filename(TURNED / "sform.nii")
    values, affine = turned((0, 1, 2), (1,))
    image = nibabel.Nifti1Image(values, None)
    image.set_qform(to_ras @ affine, 1)
    image.to_filename(TURNED / "qform.nii.gz")
    values, affine = turned((1, 2, 0), (1, 2))
    world = 1000 * (to_ras @ affine)[:3].T
    header = {
        "space": "RAS",
        "space directions": world[:3],
        "space origin": world[3],
        "space units": ["um"] * 3,
    }
    nrrd.write(str(TURNED / "microns.nrrd"), values, header)

    values, affine = turned((2, 1, 0), (2,))
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    volume = SimpleITK.GetImageFromArray(values.T)
    volume.SetSpacing(spacing)
    volume.SetDirection((affine[:3, :3] / spacing).ravel())
    volume.SetOrigin(affine[:3, 3])
    SimpleITK.WriteImage(volume, TURNED / "meta.mha")
    # Each voxel's direction is that of the world's x.
    cells = vtk_image(True, data=values.T, axes=np.tile(np.float32([1, 0, 0]), (*values.T.shape, 1)))
    cells.SetSpacing(spacing * [1, -1, 1])
    cells.SetDirectionMatrix((affine[:3, :3] / spacing * [1, -1, 1]).ravel())
    cells.SetOrigin((affine @ [-0.5, -0.5, -0.5, 1])[:3])
    write_vtk(TURNED / "cells.vti", cells)
    size = np.array(values.shape)
    parameters = (
        f"BoundingBox {words(np.stack([0 * size, size - 1], 1))},\nTransformationMatrix {words(affine.T)}"
    )
    (TURNED / "moved.am").write_bytes(amira_file(parameters, {"{ byte Data } @1": values.T.tobytes()}, size))

    values, affine = turned((0, 2, 1), (0,))
    spacing = np.linalg.norm(affine[:3, :2], axis=0)
    for z, pixels in enumerate(values.T):
        save_dicom(
            TURNED / "dicom" / f"{z}.dcm",
            pixels.copy(),
            8,
            PixelSpacing=decimals(spacing[::-1]),
            ImageOrientationPatient=decimals((affine[:3, :2] / spacing).T.ravel()),
            ImagePositionPatient=decimals((affine @ [0, 0, z, 1])[:3]),
        )


def write_samples() -> None:
    random = np.random.default_rng(1)
    points = np.moveaxis(np.indices((32, 32, 32)) + 0.5, 0, -1)
    offsets = (points[..., None, :] - 32 * random.random((8, 3)) + 16) % 32 - 16
    distances = np.linalg.norm(offsets, axis=-1)
    nearest = np.sort(distances)
    foam = 255 * (nearest[..., 2] - nearest[..., 0] < 2.5).astype("u1")
    scale = {"axes": "ZYX", "unit": "mm", "spacing": 0.05}
    tifffile.imwrite(
        SAMPLES / "foam.tif", foam, imagej=True, resolution=(20, 20), metadata=scale, compression="zlib"
    )
    np.save(SAMPLES / "grains.npy", distances.argmin(-1)[::2, ::2, ::2].astype("u1"))

    z, y, x = np.indices((32, 24, 24)) + 0.5
    radius = np.hypot(x - 12, y - 12) / (9.5 + 1.5 * np.cos(np.pi * z / 16))
    density = np.select(
        [radius > 1, radius > 0.75], [0, 1200], 300 + 10 * np.round(15 * np.cos(x) * np.cos(y))
    )
    nibabel.Nifti1Image(density.T.astype("i2"), np.diag([0.5, 0.5, 0.5, 1])).to_filename(
        SAMPLES / "bone.nii.gz"
    )

    z, y, x = np.indices((16, 16, 16)) + 0.5
    slope = 0.25 * np.pi * np.cos(np.pi * x / 8)
    wavy, straight = np.hypot(y - 8 - 2 * np.sin(np.pi * x / 8), z - 4) < 3, np.hypot(x - 8, z - 12) < 3
    axes = np.stack([1.0 * wavy, wavy * slope + straight, 0 * z], -1) / np.hypot(1, wavy * slope)[..., None]
    fibres = vtk_image(True, data=(wavy | straight).astype("u1"), data_orient=axes.astype("f4"))
    fibres.SetSpacing(1, 1, 1)
    fibres.SetOrigin(0, 0, 0)
    write_vtk(SAMPLES / "fibres.vti", fibres)


if __name__ == "__main__":
    for made in FOLDERS:
        shutil.rmtree(made, ignore_errors=True)
        made.mkdir(parents=True)
    write_arrays()
    write_hdf5()
    write_tiffs()
    write_folders()
    write_vtks()
    write_medical()
    write_dicom(PLACED / "dicom", False)
    write_dicom(PLACED / "dicom_rle", True)
    write_unusual_dicom()
    write_unusual_hdf5()
    write_unusual_tiffs()
    write_unusual_medical()
    write_laboratory_formats()
    write_turned()
    write_samples()
    write_scanco()
