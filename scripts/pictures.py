"""Draws the pictures in docs/images with ParaView, and checks that a result opens there ready to use.

From the repository's root, with the program built:  pvpython scripts/pictures.py
With no display, put `xvfb-run -s "-screen 0 1024x768x24 -noreset"` before that.
"""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from paraview import servermanager
from paraview import simple as pv
from vtkmodules.numpy_interface import dataset_adapter

Summary = dict[str, Any]

OVERLAY_CONFIG = """
mesh: {file: input.vti}
materials: [{range: [-.inf, .inf], young: 1, poisson: 0.3}]
analysis: {type: test, kind: torsion, angle: 1}
output: {fields: [displacement, strain, stress]}
"""


def solve(config: Path, folder: Path) -> Summary:
    command = ["build/feconv-solve", str(config), "--output", str(folder), "--quiet"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    summary: Summary = json.loads((folder / "summary.json").read_text(encoding="utf-8"))
    return summary


def fetch(source: Any) -> Any:
    return dataset_adapter.WrapDataObject(servermanager.Fetch(source))


def require(holds: bool, claim: str) -> None:
    if not holds:
        raise SystemExit(f"Not so in ParaView: {claim}")
    print(f"In ParaView, {claim}")


def check_overlay_and_tensors(folder: Path) -> None:
    """On point data whose extent does not start at 0, twisted so that every component differs."""
    image = pv.Wavelet(WholeExtent=[-4, 5, -7, 4, 2, 9])
    pv.SaveData(str(folder / "input.vti"), image)
    (folder / "overlay.yaml").write_text(OVERLAY_CONFIG, encoding="utf-8")
    solve(folder / "overlay.yaml", folder)
    result = pv.OpenDataFile(str(folder / "solution.vti"))

    probed = fetch(pv.ResampleWithDataset(SourceDataArrays=result, DestinationMesh=image))
    require(
        np.array_equal(probed.PointData["label"], fetch(image).PointData["RTData"]),
        "a result overlays its input",
    )

    rest, moved = (fetch(pv.WarpByVector(Input=result, ScaleFactor=scale)) for scale in (0, 1))
    shift = np.asarray(moved.Points) - np.asarray(rest.Points)
    require(np.allclose(shift, np.asarray(rest.PointData["displacement"]), atol=1e-5), "Warp By Vector works")

    cells = fetch(pv.ComputeDerivatives(Input=result, OutputTensorType="Strain")).CellData
    theirs = np.asarray(cells["Strain"]).reshape(-1, 9)[:, [0, 4, 8, 1, 5, 2]]
    require(
        np.allclose(cells["strain"], theirs, atol=1e-4 * np.abs(theirs).max()), "strain is the displacement's"
    )

    glyphs = fetch(pv.TensorGlyph(Input=pv.CellCenters(Input=result), Tensors=["POINTS", "stress"]))
    require(glyphs.GetNumberOfPoints() > 0, "Tensor Glyph takes the stress")


def draw(source: Any, largest: float, title: str, file: str) -> None:
    view = pv.CreateRenderView(ViewSize=[640, 520], OrientationAxesVisibility=0)
    view.UseColorPaletteForBackground = 0
    view.Background = [1, 1, 1]
    display = pv.Show(source, view, Representation="Surface", Ambient=0.25)
    pv.ColorBy(display, ("CELLS", "von_mises"))
    colours = pv.GetColorTransferFunction("von_mises")
    colours.ApplyPreset("Turbo", True)
    colours.RescaleTransferFunction(0, largest)
    display.SetScalarBarVisibility(view, True)
    bar = pv.GetScalarBar(colours, view)
    bar.Title, bar.ComponentTitle = title, ""
    bar.TitleColor = bar.LabelColor = [0, 0, 0]
    bar.AddRangeLabels, bar.ScalarBarLength, bar.WindowLocation = 0, 0.6, "Lower Right Corner"
    view.CameraFocalPoint, view.CameraPosition, view.CameraViewUp = [0, 0, 0], [3, -5, 2.6], [0, 0, 1]
    pv.Render(view)
    view.ResetCamera(False)
    view.CameraViewAngle = 29
    pv.SaveScreenshot(f"docs/images/{file}.png", view, CompressionLevel=9)
    pv.Delete(view)


def picture(folder: Path, example: str, case: str, warp: float, title: str) -> None:
    summary = solve(Path(f"configs/{example}.yaml"), folder)
    result = pv.OpenDataFile(str(folder / f"{case}.vti"))
    result.UpdatePipeline()
    warped = pv.WarpByVector(Input=result, ScaleFactor=warp)
    warped.UpdatePipeline()
    # The range takes in the voids' label too, so only their being hidden leaves them out.
    shown = pv.Threshold(Input=warped, Scalars=["CELLS", "label"], LowerThreshold=-1e9, UpperThreshold=1e9)
    voxels = fetch(shown).GetNumberOfCells()
    require(voxels == summary["mesh"]["solid_voxels"], f"the {example}'s voids are hidden")

    (materials,) = (entry["materials"] for entry in summary["cases"] if entry["name"] == case)
    largest = max(material["von_mises"]["percentiles"]["99"] for material in materials.values())
    # A cut voxel has the label of its larger part, so this leaves out the slivers.
    shown.LowerThreshold = 1
    draw(shown, largest, title, example)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check_overlay_and_tensors(Path(scratch))
        picture(Path(scratch), "rock", "zz", 0, "von Mises stress (GPa)")
        picture(Path(scratch), "bone-scan", "solution", 5, "von Mises stress (MPa)")
        picture(Path(scratch), "lattice", "load", 20, "von Mises stress (MPa)")
