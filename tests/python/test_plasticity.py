"""Load steps from Python, and against CalculiX."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose

import feconv

POROUS = (np.random.default_rng(5).random((7, 6, 6)) > 0.15).astype(np.uint8)
FACTORS = [0.25, 0.5, 0.75, 1, 0.25, -0.5]
STRAIN = -0.008


def porous_config(device: str) -> dict[str, Any]:
    plasticity = {"model": "von_mises", "curve": [[0, 250], [0.005, 300], [1, 1295]]}
    return {
        "materials": [
            {"labels": 0, "void": True},
            {"labels": 1, "young": 70e3, "poisson": 0.33, "plasticity": plasticity},
        ],
        "analysis": {"type": "test", "strain": STRAIN, "steps": FACTORS},
        "solver": {"backend": device, "element": "full"},
    }


def calculix_forces(solid: np.ndarray, folder: Path) -> list[float]:
    """Of C3D8 elements in small strain, with one increment a step."""
    numbers = 1 + np.arange(np.prod(np.add(solid.shape, 1))).reshape(np.add(solid.shape, 1))
    corners = [(0, 0, 0), (0, 0, 1), (0, 1, 1), (0, 1, 0), (1, 0, 0), (1, 0, 1), (1, 1, 1), (1, 1, 0)]
    elements = [[numbers[tuple(voxel + corner)] for corner in corners] for voxel in np.argwhere(solid)]
    used = np.isin(numbers, elements)
    lines = ["*NODE", *(f"{numbers[z, y, x]}, {x}, {y}, {z}" for z, y, x in np.argwhere(used))]
    lines += ["*ELEMENT, TYPE=C3D8, ELSET=SOLID"]
    lines += [", ".join(map(str, [k, *nodes])) for k, nodes in enumerate(elements, 1)]
    for name, plane in (("LOWER", 0), ("UPPER", -1)):
        lines += [f"*NSET, NSET={name}", *map(str, numbers[plane][used[plane]])]
    lines += [
        "*MATERIAL, NAME=METAL",
        "*ELASTIC",
        "70e3, 0.33",
        "*PLASTIC",
        "250, 0",
        "300, 0.005",
        "1295, 1",
    ]
    lines += ["*SOLID SECTION, ELSET=SOLID, MATERIAL=METAL", "*BOUNDARY", "LOWER, 1, 3", "UPPER, 1, 2"]
    for factor in FACTORS:
        lines += ["*STEP", "*CONTROLS, PARAMETERS=FIELD", "1e-7, 1e-5, , , 1e-7"]
        lines += ["*CONTROLS, PARAMETERS=TIME INCREMENTATION", "50, 50, 50, 100", "*STATIC, DIRECT", "1, 1"]
        lines += ["*BOUNDARY", f"UPPER, 3, 3, {factor * STRAIN * len(solid):.6g}"]
        lines += ["*NODE PRINT, NSET=UPPER, TOTALS=ONLY", "RF", "*END STEP"]
    (folder / "block.inp").write_text("\n".join(lines) + "\n")
    subprocess.run(["ccx", "block"], cwd=folder, check=True, capture_output=True)
    rows = [line.split() for line in (folder / "block.dat").read_text().splitlines()]
    return [float(row[2]) for row in rows if len(row) == 3]


@pytest.mark.skipif(shutil.which("ccx") is None, reason="needs CalculiX")
def test_a_porous_block_has_the_forces_of_calculix(device: str, tmp_path: Path) -> None:
    result = feconv.solve(porous_config(device), POROUS)
    assert result.solid is not None
    forces = [step["force"] for step in result.summary["cases"][0]["steps"]]
    assert_allclose(forces, calculix_forces(result.solid, tmp_path), rtol=1e-5)


def test_each_step_can_have_fields(device: str) -> None:
    fields = feconv.solve(porous_config(device) | {"output": {"steps": "all"}}, POROUS).fields
    assert list(fields) == [*(f"solution.step-000{k}" for k in range(1, 7)), "solution"]
    strains = np.array([step["plastic_strain"] for step in fields.values()])
    assert (np.diff(strains, axis=0) >= 0).all()
    assert strains[-1].max() > strains[0].max()


def test_ctrl_c_keeps_the_steps_that_are_done(tmp_path: Path) -> None:
    def interrupt(progress: feconv.Progress) -> None:
        if progress.case.startswith("step 3") and progress.iteration == 0:
            raise KeyboardInterrupt

    with pytest.raises(feconv.Interrupted) as caught:
        feconv.solve(porous_config("cpu") | {"output": {"directory": tmp_path}}, POROUS, progress=interrupt)
    assert len(caught.value.result.summary["cases"][0]["steps"]) == 2
    assert len((tmp_path / "curve.csv").read_text().splitlines()) == 3
