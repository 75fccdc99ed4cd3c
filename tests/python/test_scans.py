"""From a scan to a model, against SciPy, and with files that other programs write and read."""

from pathlib import Path
from typing import Any

import h5py
import nibabel
import nrrd
import numpy as np
import pytest
import pyvista
from numpy.testing import assert_allclose
from scipy import ndimage
from scipy.spatial.transform import Rotation

import feconv

GREY = np.random.default_rng(0).uniform(100, 900, (7, 8, 9)).astype(np.float32)
GRADED = [{"above": 0, "young": "value", "poisson": 0.3}]
COPPER = [168.4, 121.4, 75.4]
# Turned, mirrored and far from the origin.
AFFINE = np.eye(4)
AFFINE[:3, :3] = Rotation.from_rotvec([0.3, -0.2, 0.9]).as_matrix() * [0.5, -0.6, 0.8]
AFFINE[:3, 3] = [-120, 45, 300]


def prepared_values(image: Any, **mesh: Any) -> Any:
    analysis = {"type": "static", "conditions": [{"where": {"material": "all"}, "displacement": [0, 0, 0]}]}
    materials = [GRADED[0] | {"name": "all"}]
    config = {"mesh": mesh, "materials": materials, "analysis": analysis, "output": {"fields": ["young"]}}
    return feconv.solve(config, image).fields["solution"]["young"]


def save_nifti(path: Path, zyx: Any, affine: Any = AFFINE) -> Path:
    image = nibabel.Nifti1Image(np.moveaxis(zyx, (0, 1, 2), (2, 1, 0)), affine)
    image.header.set_xyzt_units("mm")
    nibabel.save(image, path)
    return path


@pytest.mark.parametrize(
    ("smooth", "sigma", "radius"),
    [
        ({"sigma": 0.8, "support": 1}, 0.8, 1),
        ({"sigma": 1.2}, 1.2, None),
        ({"sigma": [2, 0, 0.5], "support": [12, 3, 1]}, (0.5, 0, 2), (1, 3, 12)),
    ],
)
def test_smoothing_is_scipys(smooth: Any, sigma: Any, radius: Any) -> None:
    stored = GREY.astype(np.int16)
    expected = ndimage.gaussian_filter(1.5 * stored + 7, sigma, radius=radius, mode="nearest")
    assert_allclose(prepared_values(stored, calibrate=[1.5, 7], smooth=smooth), expected, rtol=3e-7)


def test_resampling_and_turning_are_scipys() -> None:
    finer = ndimage.zoom(GREY, 2, order=1, mode="nearest", grid_mode=True)
    assert_allclose(prepared_values(GREY, resample=0.5), finer, rtol=3e-7)
    turned = prepared_values(GREY, rotate={"axis": "z", "angle": 25})
    centres = np.stack(np.indices(turned.shape)[::-1], -1) - (np.array(turned.shape[::-1]) - 1) / 2
    old = (
        centres @ Rotation.from_euler("z", 25, degrees=True).as_matrix()
        + (np.array(GREY.shape[::-1]) - 1) / 2
    )
    expected = ndimage.map_coordinates(GREY, np.moveaxis(old, -1, 0)[::-1], order=1, mode="nearest")
    assert_allclose(turned[turned > 0], expected[turned > 0], rtol=3e-7)
    assert abs(np.count_nonzero(turned) / GREY.size - 1) < 0.05


@pytest.mark.parametrize("images", ["nifti", "nrrd"])
def test_a_field_lies_on_the_scan(tmp_path: Path, images: str, device: str) -> None:
    config = {
        "mesh": {"file": save_nifti(tmp_path / "scan.nii.gz", GREY)},
        "materials": GRADED,
        "analysis": {"type": "test", "strain": -0.01},
        "solver": {"backend": device},
        "output": {"directory": tmp_path, "fields": ["energy_density", "stress"], "images": images},
    }
    for name, field in feconv.solve(config).fields["solution"].items():
        if images == "nifti":
            image = nibabel.load(tmp_path / f"solution.{name}.nii.gz")
            values, affine = np.squeeze(image.get_fdata()), image.affine[:3]
            assert image.header.get_xyzt_units()[0] == "mm"
        else:
            values, header = nrrd.read(str(tmp_path / f"solution.{name}.nrrd"))
            affine = np.vstack([header["space directions"][:3], header["space origin"]]).T
            assert header["space"] == "right-anterior-superior"
        assert_allclose(affine, AFFINE[:3], atol=2e-5)
        assert_allclose(np.moveaxis(values, (0, 1, 2), (2, 1, 0)), field, rtol=1e-6)


def test_a_turned_model_still_lies_on_the_scan(tmp_path: Path) -> None:
    dot = np.full((15, 15, 15), 100, np.float32)
    dot[3:6, 8:11, 6:9] = 1100
    rotate = [{"axis": "x", "angle": 20}, {"axis": "y", "angle": -35}]
    config = {
        "mesh": {"file": save_nifti(tmp_path / "scan.nii", dot), "rotate": rotate, "resample": 0.4},
        "materials": [GRADED[0] | {"name": "all"}],
        "analysis": {
            "type": "static",
            "conditions": [{"where": {"material": "all"}, "displacement": [0, 0, 0]}],
        },
        "output": {"directory": tmp_path / "out", "fields": "young", "images": "nifti"},
    }
    feconv.solve(config)
    image = nibabel.load(tmp_path / "out" / "solution.young.nii.gz")
    centre = ndimage.center_of_mass(np.maximum(image.get_fdata() - 100, 0))
    assert_allclose(image.affine @ [*centre, 1], AFFINE @ [7, 9, 4, 1], atol=0.02)


GRADIENT = np.array([[1, 0.2, 0], [0.6, -2, 0.1], [0, 0.5, 3]]) * 1e-3


def measured(points: Any) -> Any:
    return (points - AFFINE[:3, 3]) @ GRADIENT.T


def save_measurement(path: Path) -> dict[str, Any]:
    """The same field in the scan's world, RAS: at the nodes, or on a coarse grid of its own."""
    if path.suffix == ".npy":
        nodes = np.stack(np.indices((8, 9, 10))[::-1], -1) - 0.5
        axes = AFFINE[:3, :3] / np.linalg.norm(AFFINE[:3, :3], axis=0)
        values = measured(nodes @ AFFINE[:3, :3].T + AFFINE[:3, 3]) @ axes
        np.save(path, np.asfortranarray(values) if path.stem == "fortran" else values)
        return {"file": path}
    first, step, to_lps = AFFINE[:3, 3] - 10, 2.5, np.array([-1, -1, 1])
    values = measured(first + step * np.stack(np.indices((9, 9, 9))[::-1], -1))
    if path.suffix == ".gz":
        save_nifti(path, values, np.vstack([np.c_[step * np.eye(3), first], [0, 0, 0, 1]]))
    elif path.suffix == ".nrrd":
        header = {
            "space": "left-posterior-superior",
            "kinds": ["vector", "domain", "domain", "domain"],
            "space directions": np.vstack([[np.nan] * 3, np.diag(1000 * step * to_lps)]),
            "space origin": 1000 * first * to_lps,
            "space units": ["um"] * 3,
        }
        nrrd.write(str(path), (1000 * values * to_lps).T, header)
    elif path.suffix == ".mha":
        header = (
            "NDims = 3\nDimSize = 9 9 9\nElementNumberOfChannels = 3\nElementType = MET_DOUBLE\n"
            f"ElementSpacing = {step} {step} {step}\nTransformMatrix = -1 0 0 0 -1 0 0 0 1\n"
            f"Offset = {' '.join(map(str, first * to_lps))}\nElementDataFile = LOCAL\n"
        )
        path.write_bytes(header.encode() + (values * to_lps).tobytes())
    else:
        grid = pyvista.ImageData(dimensions=(9, 9, 9), spacing=[step] * 3, origin=first)
        grid.point_data["u"] = values.reshape(-1, 3)
        grid.save(path)
    return {"file": path}


@pytest.mark.parametrize("name", ["u.npy", "fortran.npy", "u.nii.gz", "u.nrrd", "u.mha", "u.vti"])
def test_measured_displacements_on_the_faces_give_their_strain(
    tmp_path: Path, name: str, device: str
) -> None:
    faces = {"any": [f"{axis}_{end}" for axis in "xyz" for end in ("min", "max")]}
    condition = {"name": "rim", "where": faces, "displacement": save_measurement(tmp_path / name)}
    config = {
        "mesh": {"file": save_nifti(tmp_path / "scan.nii", GREY)},
        "materials": [{"above": 0, "young": 1000, "poisson": 0.3}],
        "analysis": {"type": "static", "conditions": [condition]},
        "solver": {"backend": device, "tolerance": 1e-9},
    }
    solution = feconv.solve(config).summary["cases"][0]
    axes = AFFINE[:3, :3] / np.linalg.norm(AFFINE[:3, :3], axis=0)
    twice = axes.T @ (GRADIENT + GRADIENT.T) @ axes
    expected = [*np.diag(twice) / 2, twice[1, 2], twice[0, 2], twice[0, 1]]
    assert_allclose(solution["mean_strain"], expected, atol=1e-7)
    assert_allclose(solution["places"]["rim"]["force"], 0, atol=1e-5)


def test_displacements_that_do_not_fit_are_refused(tmp_path: Path) -> None:
    def solve(file: Path) -> None:
        analysis = {"type": "static", "conditions": [{"where": "z_max", "displacement": {"file": file}}]}
        feconv.solve({"mesh": {"spacing": 0.1}, "materials": GRADED, "analysis": analysis}, GREY)

    np.save(tmp_path / "voxels.npy", np.zeros((*GREY.shape, 3)))
    with pytest.raises(feconv.InputError, match=r"the shape \(8, 9, 10, 3\)"):
        solve(tmp_path / "voxels.npy")
    with pytest.raises(feconv.InputError, match="looks like a default"):
        solve(save_nifti(tmp_path / "plain.nii", np.zeros((8, 9, 10, 3)), np.eye(4)))
    with pytest.raises(feconv.InputError, match="does not reach"):
        solve(save_nifti(tmp_path / "far.nii", np.zeros((3, 3, 3, 3))))
    with pytest.raises(feconv.InputError, match="needs three"):
        solve(save_nifti(tmp_path / "grey.nii", GREY))


def test_one_entry_for_a_polycrystal_gives_what_one_for_each_grain_does(tmp_path: Path, device: str) -> None:
    random = np.random.default_rng(1)
    ids = random.integers(1, 13, (4, 5, 6)).astype(np.int32)
    angles = (random.uniform(0, 1, (13, 3)) * [2 * np.pi, np.pi, 2 * np.pi]).astype(np.float32)
    with h5py.File(tmp_path / "copper.dream3d", "w") as file:
        volume = file.create_group("DataContainers/SyntheticVolume")
        volume["_SIMPL_GEOMETRY/SPACING"] = np.ones(3, np.float32)
        volume["CellData/FeatureIds"] = ids[..., None]
        volume["CellData/EulerAngles"] = angles[ids]
        volume["Grain Data/EulerAngles"] = np.zeros_like(angles)
        volume["Grain Data/AvgEulerAngles"] = angles
        volume["CellData/Turns"] = np.roll(Rotation.from_euler("ZXZ", angles).as_quat(), 1, -1)[ids]

    def stiffness(materials: list[Any], **mesh: Any) -> Any:
        config = {
            "mesh": {"file": tmp_path / "copper.dream3d", "dataset": "FeatureIds", **mesh},
            "materials": materials,
            "analysis": {"type": "homogenization"},
            "solver": {"backend": device, "tolerance": 1e-8},
        }
        return feconv.solve(config).stiffness

    def one_entry(orientation: Any, **mesh: Any) -> Any:
        return stiffness([{"above": 0, "cubic": COPPER, "orientation": orientation}], **mesh)

    matrix = np.diag([COPPER[0] - COPPER[1]] * 3 + [COPPER[2]] * 3)
    matrix[:3, :3] += COPPER[1]
    expected = stiffness(
        [{"labels": k, "stiffness": matrix, "euler": np.degrees(angles[k])} for k in range(1, 13)]
    )
    in_radians = {"euler": "EulerAngles", "unit": "radians"}
    for orientation in (in_radians, in_radians | {"euler": "AvgEulerAngles"}, {"quaternion": "Turns"}):
        assert_allclose(one_entry(orientation), expected, atol=1e-4)
    # The grains turn with the specimen: x becomes y, and y becomes minus x.
    order, signs = [1, 0, 2, 4, 3, 5], np.array([1, 1, 1, 1, -1, -1])
    turned = expected[np.ix_(order, order)] * np.outer(signs, signs)
    assert_allclose(one_entry(in_radians, rotate={"axis": "z", "angle": 90}), turned, atol=1e-4)
    with pytest.raises(feconv.InputError, match="looks like radians"):
        one_entry({"euler": "EulerAngles"})


def test_grains_get_the_same_element_with_one_entry_as_with_one_each(tmp_path: Path, device: str) -> None:
    random = np.random.default_rng(2)
    seeds, angles = random.uniform(0, 16, (9, 3)), random.uniform(0, 180, (9, 3))
    ids = np.linalg.norm(np.moveaxis(np.indices((16, 16, 16)), 0, -1)[..., None, :] - seeds, axis=-1).argmin(
        -1
    )
    with h5py.File(tmp_path / "grains.h5", "w") as file:
        file["ids"], file["angles"] = ids.astype(np.uint8), angles[ids]
    each = [{"labels": k, "cubic": COPPER, "euler": angles[k]} for k in range(9)]
    one = [{"range": [0, 8], "cubic": COPPER, "orientation": {"euler": "angles"}}]
    config = {
        "mesh": {"file": tmp_path / "grains.h5", "dataset": "ids"},
        "analysis": {"type": "homogenization"},
        "solver": {"backend": device},
    }
    expected, found = (feconv.solve(config | {"materials": materials}).summary for materials in (each, one))
    assert (found["element"], found["boundary"]) == ("full", expected["boundary"])
    assert_allclose(found["stiffness"], expected["stiffness"], atol=1e-3)


def test_a_sweep_returns_its_rows(tmp_path: Path, device: str) -> None:
    np.save(tmp_path / "bar.npy", np.ones((4, 2, 3), np.uint8))
    config = {
        "materials": [{"labels": 1, "name": "bone", "young": 1, "poisson": 0}],
        "analysis": {"type": "test", "strain": -0.01},
        "solver": {"backend": device},
        "sweep": {
            "mesh.file": [tmp_path / "bar.npy", tmp_path / "absent.npy"],
            "materials.bone.young": range(2, 6, 2),
        },
    }
    with pytest.warns(feconv.SolverWarning, match="absent.* failed"):
        rows = feconv.sweep(config)
    assert [row["materials.bone.young"] for row in rows] == [2, 4, 2, 4]
    assert [row["test.stiffness"] for row in rows] == [pytest.approx(3), pytest.approx(6), None, None]
    assert [row["status"] == "ok" for row in rows] == [True, True, False, False]
    assert [path.name for path in tmp_path.iterdir()] == ["bar.npy"]
    with pytest.raises(feconv.InputError, match=r"feconv\.sweep"):
        feconv.solve(config)
