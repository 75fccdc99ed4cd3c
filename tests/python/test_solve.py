import itertools
import json
import os
import pickle
import signal
import subprocess
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import homogenized, isotropic

import feconv

pytestmark = pytest.mark.filterwarnings("ignore::feconv.SolverWarning")

GREY = np.random.default_rng(0).integers(1, 100, (3, 4, 5))


def cell_config(**blocks: Any) -> dict[str, Any]:
    materials = [{"range": (0, np.inf), "young": "value", "poisson": np.float32(0.25)}]
    return {"materials": materials, "analysis": {"type": "homogenization"}} | blocks


def test_homogenizes_an_array(device: str) -> None:
    result = feconv.solve(cell_config(solver={"backend": device, "tolerance": 1e-9}), GREY)
    assert result.summary["backend"] == device
    assert result.stiffness is not None
    assert_allclose(result.stiffness, homogenized(GREY, 0.25), atol=1e-6)
    assert list(result.fields) == ["xx", "yy", "zz", "yz", "xz", "xy"]


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", ">u2", "i4", "u8", ">i8", "f2", "f4", "f8"])
def test_any_type_and_layout_gives_the_same(dtype: str) -> None:
    image = np.asfortranarray(GREY.astype(dtype))
    stiffness = feconv.solve(cell_config(), image).stiffness
    assert stiffness is not None
    assert_allclose(stiffness, homogenized(image.astype(float), 0.25), atol=1e-3)


def test_conducts_through_layers_in_series() -> None:
    layers = np.broadcast_to(np.array([1, 3]).reshape(2, 1, 1), (2, 3, 4))
    materials = [{"above": 0, "conductivity": "value"}]
    result = feconv.solve({"materials": materials, "analysis": {"type": "conduction", "cases": "z"}}, layers)
    assert result.stiffness is None
    assert_allclose(result.conductivity[:, 2], [0, 0, 1.5], atol=1e-9)
    assert np.isnan(result.conductivity[:, 0]).all()
    assert_allclose(result.fields["z"]["flux"][..., 2], -1.5, rtol=1e-5)
    assert result.fields["z"]["temperature"].shape[:3] == (3, 4, 5)


def test_fields_follow_the_conventions(device: str) -> None:
    strain = [1, 2, 3, 4, 5, 6]
    config = cell_config(
        mesh={"spacing": np.array([1, 2, 3])},
        analysis={"type": "homogenization", "cases": ["yy"], "load": {"strain": strain}},
        solver={"backend": device},
    )
    result = feconv.solve(config, np.full((2, 3, 4), 7))
    assert result.stiffness is not None
    assert_array_equal(np.isnan(result.stiffness).all(0), [1, 0, 1, 1, 1, 1])
    fields = result.fields["load"]
    del result
    assert fields["von_mises"].shape == (2, 3, 4)
    assert_allclose(fields["stress"], np.broadcast_to(isotropic(7, 0.25) @ strain, (2, 3, 4, 6)), rtol=1e-6)
    assert fields["displacement"].shape == (3, 4, 5, 3)
    assert_allclose(fields["displacement"][0, 0, 4] - fields["displacement"][0, 0, 0], [4, 12, 10], rtol=1e-6)


def test_directions_turn_each_voxel() -> None:
    stiffness = np.diag([9, 2, 2, 1, 1, 1])
    config = cell_config(materials=[{"labels": 1, "stiffness": stiffness, "orientation": "fibre"}])
    along_z = np.broadcast_to([0, 0, 1], (2, 2, 2, 3))
    found = feconv.solve(config, np.ones((2, 2, 2)), directions={"fibre": along_z}).stiffness
    assert found is not None
    assert_allclose(found, np.diag([2, 2, 9, 1, 1, 1]), atol=1e-6)
    with pytest.raises(feconv.InputError, match="four numbers for each"):
        feconv.solve(config, np.ones((2, 2, 3)), directions={"fibre": along_z})


def test_a_file_gives_what_the_program_gives(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    (tmp_path / "é").mkdir()
    np.save(tmp_path / "é/grey.npy", GREY)
    config = tmp_path / "é/cell.yaml"
    config.write_text(
        "mesh: {file: grey.npy}\nmaterials: [{above: 0, young: value, poisson: 0.3}]\n"
        "analysis: {type: test, kind: axial, strain: -0.01}"
    )
    monkeypatch.chdir(tmp_path)
    result = feconv.solve(config)
    assert result.stiffness is None
    assert os.listdir() == ["é"]
    subprocess.run([Path(sysconfig.get_path("scripts")) / "feconv-solve", config], check=True)
    assert result.summary["test"] == json.loads(Path("cell-results/summary.json").read_text())["test"]


def test_the_grid_equals_the_result_file(tmp_path: Path) -> None:
    pyvista = pytest.importorskip("pyvista")
    names = ["displacement", "strain", "stress", "von_mises"]
    mesh = {"spacing": [1, 2, 3], "crop": {"from": [1, 0, 0], "size": [4, 4, 3]}}
    result = feconv.solve(cell_config(mesh=mesh, output={"directory": tmp_path, "fields": names}), GREY)
    assert result.summary == json.loads((tmp_path / "summary.json").read_text())
    grid, written = result.to_pyvista("xz"), pyvista.read(tmp_path / "xz.vti")
    assert (grid.dimensions, grid.bounds) == (written.dimensions, written.bounds)
    for name in names:
        assert_array_equal(grid[name], written[name])


def test_the_grid_of_a_turned_image_equals_the_result_file(tmp_path: Path) -> None:
    pyvista = pytest.importorskip("pyvista")
    names = ["displacement", "strain", "stress"]
    mesh = {"file": Path(__file__).parents[1] / "meshes/files/turned/cells.vti"}
    config = cell_config(mesh=mesh, output={"directory": tmp_path, "fields": names})
    config["materials"] = [{"range": [0, 100], "young": 1, "poisson": 0.3}]
    grid, written = feconv.solve(config).to_pyvista("xz"), pyvista.read(tmp_path / "xz.vti")
    assert grid.bounds == pytest.approx(pyvista.read(mesh["file"]).bounds)
    for name in names:
        assert grid[name] == pytest.approx(written[name], abs=1e-6)


def test_failures_are_exceptions() -> None:
    with pytest.raises(ValueError, match="tolerence.*tolerance"):
        feconv.solve(cell_config(solver={"tolerence": 1e-3}), GREY)
    with pytest.raises(feconv.InputError, match="cannot read the config"):
        feconv.solve(os.fsdecode(b"missing\xff.yaml"))
    with pytest.raises(feconv.InputError, match="not a set"):
        feconv.solve(cell_config(mesh={1}), GREY)
    for image in (
        np.ones(4),
        np.ones((2,) * 4),
        np.ones((0, 2, 2)),
        1j * GREY,
        "a.tif",
        np.ma.masked_less(GREY, 50),
    ):
        with pytest.raises(feconv.InputError, match="image|size"):
            feconv.solve(cell_config(), image)
    with pytest.raises(feconv.ResourceError, match="memory"):
        feconv.solve(cell_config(mesh={"refine": 10000}), GREY)


def test_a_solve_that_stops_short_carries_its_result() -> None:
    with pytest.raises(feconv.NotConverged, match="Case xx") as caught:
        feconv.solve(cell_config(solver={"max_iterations": 1, "preconditioner": "none"}), GREY)
    result = pickle.loads(pickle.dumps(caught.value)).result
    assert result.summary["converged"] is False
    assert np.isfinite(result.fields["xx"]["stress"]).all()


def blocks_as_stl(*blocks: tuple[tuple[float, ...], tuple[float, ...]]) -> str:
    """Each block is its lowest and its highest corner."""
    facets = []
    for block, axis, side in itertools.product(blocks, range(3), range(2)):
        ring = [(0, 0), (1, 0), (1, 1), (0, 1)][:: 2 * side - 1]
        ends = [np.roll([side, *pair], axis) for pair in ring]
        vertices = ["vertex {} {} {}\n".format(*np.choose(end, block)) for end in ends]
        facets += ["".join(vertices[k] for k in half) for half in ((0, 1, 2), (0, 2, 3))]
    body = "".join(f"facet normal 0 0 0\nouter loop\n{facet}endloop\nendfacet\n" for facet in facets)
    return f"solid part\n{body}endsolid part\n"


def test_a_gap_that_voxels_close_is_never_trusted(tmp_path: Path) -> None:
    # Two leaves, which would be several times as stiff if they were welded.
    part = tmp_path / "leaves.stl"
    part.write_text(blocks_as_stl(((0, 0, 0), (0.8, 2, 16)), ((1.2, 0, 0), (2, 2, 16))))
    config = {
        "mesh": {"file": part, "spacing": 1},
        "materials": [{"labels": 0, "void": True}, {"labels": 1, "young": 1, "poisson": 0}],
        "analysis": {"type": "test", "kind": "shear", "direction": "x", "displacement": 0.1},
        "output": {"fields": []},
    }
    with pytest.warns(feconv.SolverWarning, match="a gap of 0.4"):
        assert feconv.solve(config).summary["resolution_error"] == 1

    summary = feconv.solve(config | {"accuracy": 0.02}).summary
    assert summary["levels"][0]["spacing"] == pytest.approx([0.2] * 3)
    # The plates tie the leaves, so each is a beam with both ends clamped.
    assert summary["test"]["stiffness"] == pytest.approx(2 * 2 * 0.8**3 / 16**3, rel=0.02)


def test_warnings_reach_python() -> None:
    with pytest.warns(feconv.SolverWarning, match="do not divide by 2"):
        feconv.solve(cell_config(mesh={"coarsen": 2}), GREY)


def test_progress_shows_in_a_notebook(
    capsys: pytest.CaptureFixture[str], monkeypatch: pytest.MonkeyPatch
) -> None:
    feconv.solve(cell_config(), GREY)
    assert capsys.readouterr().err == ""
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    feconv.solve(cell_config(), GREY)
    assert "iteration 1, residual" in capsys.readouterr().err


def test_ctrl_c_from_another_thread_stops_a_solve(tmp_path: Path) -> None:
    """The other thread can run only if the solve lets go of the GIL."""
    seen: list[feconv.Progress] = []
    config = cell_config(
        mesh={"refine": 16},
        solver={"backend": "cpu", "preconditioner": "none", "tolerance": 1e-12},
        output={"directory": tmp_path / "results"},
    )
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        feconv.solve(config, GREY, progress=seen.append)
    assert all(step.finished < 5 for step in seen)
    assert not (tmp_path / "results").exists()


def test_threads_solve_side_by_side(device: str) -> None:
    config = cell_config(solver={"backend": device})
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda scale: feconv.solve(config, scale * GREY), range(1, 7)))
    for scale, result in enumerate(results, 1):
        assert result.stiffness is not None
        assert_allclose(result.stiffness / scale, homogenized(GREY, 0.25), atol=1e-3)


NEIGHBOURS = """
import {modules}
import numpy
grid = pyvista.ImageData(dimensions=(3, 3, 3))
grid.cell_data["data"] = numpy.full(8, 2.0)
grid.save("cell.vti")
with h5py.File("cell.h5", "w") as file:
    file["data"] = numpy.full((2, 2, 2), 2.0)
for name in "cell.vti", "cell.h5":
    result = feconv.solve({{
        "mesh": {{"file": name}},
        "materials": [{{"above": 0, "young": "value", "poisson": 0}}],
        "analysis": {{"type": "homogenization"}},
        "output": {{"directory": "results", "hdf5": True}},
    }})
    print(round(result.stiffness[0, 0], 6), pyvista.read("results/xx.vti")["stress"][0, 0])
"""


@pytest.mark.skipif(not (find_spec("pyvista") and find_spec("h5py")), reason="needs pyvista and h5py")
@pytest.mark.parametrize("modules", ["feconv, vtk, pyvista, h5py", "h5py, pyvista, vtk, feconv"])
def test_works_beside_other_copies_of_vtk_and_hdf5(modules: str, tmp_path: Path) -> None:
    command = [sys.executable, "-c", NEIGHBOURS.format(modules=modules)]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).split() == ["2.0"] * 4
