"""Writes files/ and meshes/samples/ with other programs' writers, so that the readers are not tested against
themselves. Needs numpy, tifffile, imagecodecs, pillow, h5py, nibabel, SimpleITK, pynrrd, pydicom, vtk and
aimio-py. The folder under files/ says which image a file holds: see formats_test.cpp.
"""

import gzip
import shutil
import struct
from pathlib import Path
from typing import Any, TypeAlias

import h5py
import nibabel
import nrrd
import numpy as np
import py_aimio
import pydicom
import SimpleITK
import tifffile
import vtk
from numpy.typing import NDArray
from PIL import Image
from vtk.util.numpy_support import numpy_to_vtk

Array: TypeAlias = NDArray[Any]

ROOT = Path(__file__).parent / "files"
PLAIN, PLACED, BINARY, SIGNED, SPECIAL = (
    ROOT / n for n in ("plain", "placed", "binary", "signed", "special")
)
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
        nrrd.write(str(PLAIN / f"{encoding}.nrrd"), LABELS.T.astype(">i2"), {"encoding": encoding})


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
    for made in (PLAIN, PLACED, BINARY, SIGNED, SPECIAL):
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
    write_samples()
    write_scanco()
