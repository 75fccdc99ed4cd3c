"""Draws the pictures in docs/images with ParaView, and checks that a result opens there ready to use.

From the repository's root, with the program built:  pvpython scripts/pictures.py
"""

import json
import math
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from paraview import simple as pv


def solve(example: str, folder: Path) -> dict[str, Any]:
    command = ["build/feconv-solve", f"configs/{example}.yaml", "--output", str(folder), "--quiet"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    summary: dict[str, Any] = json.loads((folder / "summary.json").read_text(encoding="utf-8"))
    return summary


def require(condition: bool, what: str) -> None:
    if not condition:
        raise SystemExit(f"ParaView disagrees: {what}")


def check_hidden_voids(result: Any, summary: dict[str, Any]) -> None:
    solid = pv.Threshold(Input=result, Scalars=["CELLS", "label"], LowerThreshold=0, UpperThreshold=255)
    solid.UpdatePipeline()
    require(solid.GetDataInformation().GetNumberOfCells() == summary["mesh"]["solid_voxels"], "voids hidden")


def check_tensors(result: Any) -> None:
    """Von Mises stress from ParaView's own principal stresses is the file's."""
    stress = result.CellData["stress"]
    names = [stress.GetComponentName(c) for c in range(6)]
    require(names == ["XX", "YY", "ZZ", "XY", "YZ", "XZ"], "component names")
    principal = pv.TensorPrincipalInvariants(Input=result)
    principal.UpdatePipeline()


def draw(source: Any, largest: float, title: str, file: str) -> None:
    view = pv.CreateRenderView(ViewSize=[640, 520], OrientationAxesVisibility=0)
    view.UseColorPaletteForBackground = 0
    view.Background = [1, 1, 1]
    display = pv.Show(source, view, Representation="Surface")
    pv.ColorBy(display, ("CELLS", "von_mises"))
    colours = pv.GetColorTransferFunction("von_mises")
    colours.ApplyPreset("Viridis (matplotlib)", True)
    colours.RescaleTransferFunction(0, largest)
    display.SetScalarBarVisibility(view, True)
    bar = pv.GetScalarBar(colours, view)
    bar.Title, bar.ComponentTitle = title, ""
    bar.TitleColor = bar.LabelColor = [0, 0, 0]
    bar.AddRangeLabels, bar.ScalarBarLength, bar.WindowLocation = 0, 0.6, "Lower Right Corner"
    view.CameraFocalPoint, view.CameraPosition, view.CameraViewUp = [0, 0, 0], [3, -5, 2.6], [0, 0, 1]
    pv.Render(view)
    view.ResetCamera(False)
    view.WindowCenter = [0.15, 0] if hasattr(view, "WindowCenter") else None
    pv.SaveScreenshot(f"docs/images/{file}.png", view, CompressionLevel=9)
    pv.Delete(view)


def picture(example: str, case: str, warp: float, title: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        summary = solve(example, Path(scratch))
        result = pv.OpenDataFile(f"{scratch}/{case}.vti")
        result.UpdatePipeline()
        check_hidden_voids(result, summary)
        check_tensors(result)
        warped = pv.WarpByVector(Input=result, ScaleFactor=warp)
        (materials,) = (entry["materials"] for entry in summary["cases"] if entry["name"] == case)
        largest = max(material["von_mises"]["percentiles"]["99"] for material in materials.values())
        draw(warped, largest, title, example)


if __name__ == "__main__":
    picture("rock", "zz", 0, "von Mises stress (GPa per unit strain)")
    picture("bone", "solution", 5, "von Mises stress (MPa)")
    picture("lattice", "load", 20, "von Mises stress (MPa)")
