#!/usr/bin/env python3
"""Makes the images that performance.py solves beside the scans. It needs NumPy, SciPy and tifffile.

NAME.npy is the image. NAME.json holds the keys of a config that are made with it, and is written last.
"""

import argparse
import io
import json
import zipfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from performance_page import Json
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

Made = tuple[np.typing.NDArray[Any], Json]

EDGE = 256


def berea(scans: Path) -> Made:
    with zipfile.ZipFile(scans / "berea.zip") as archive:
        stack = io.BytesIO(archive.read(archive.namelist()[0]))
    return (tifffile.imread(stack) != 0).view(np.uint8), {}


def iron_400(scans: Path) -> Made:
    coarse = np.fromfile(scans / "ggg40_100.raw", np.uint8).reshape(100, 1, 100, 1, 100, 1)
    return np.broadcast_to(coarse, (100, 4) * 3).reshape(400, 400, 400), {}


def thin_bone_6(scans: Path) -> Made:
    """Six copies along each axis, each the mirror image of the last."""
    bone = np.load(scans / "trab1240.npy").astype(np.uint8)
    for axis in range(3):
        bone = np.concatenate([bone, np.flip(bone, axis)] * 3, axis)
    return bone, {}


def stiff_spheres(_: Path) -> Made:
    """A periodic cell of spheres, placed at random one after another, none touching."""
    count, radius, gap = 400, 14, 1.8
    random = np.random.default_rng(0)
    centres = np.empty((count, 3))
    placed = 0
    while placed < count:
        centres[placed] = EDGE * random.random(3)
        apart = np.abs(centres[:placed] - centres[placed])
        distances = np.linalg.norm(np.minimum(apart, EDGE - apart), axis=1)
        placed += bool(np.all(distances > 2 * radius + gap))
    image = np.zeros((EDGE,) * 3, np.uint8)
    box = np.indices((2 * radius + 3,) * 3).reshape(3, -1).T - radius - 1
    for centre in centres:
        voxels = box + centre.astype(int)
        inside = np.square(voxels + 0.5 - centre).sum(axis=1) < radius**2
        image[tuple(voxels[inside].T % EDGE)] = 1
    return image, {}


def polycrystal(_: Path) -> Made:
    """Voronoi grains of copper, each turned at random."""
    count = 2000
    seeds, turns = np.random.default_rng(0).random((2, count, 3))
    voxels = np.indices((EDGE,) * 3, float).reshape(3, -1).T
    labels = KDTree(EDGE * seeds).query(voxels, workers=-1)[1].astype(np.uint16)
    copper = np.diag([47.0, 47.0, 47.0, 75.4, 75.4, 75.4]) + np.pad(np.full((3, 3), 121.4), (0, 3))
    grains = [
        {"labels": label, "stiffness": copper.tolist(), "euler": angles}
        for label, angles in enumerate((180 * turns).tolist())
    ]
    return labels.reshape((EDGE,) * 3), {"materials": grains}


def porous_20(_: Path) -> Made:
    noise = gaussian_filter(np.random.default_rng(0).standard_normal((20, 20, 20)), 1.5, mode="wrap")
    return (noise > np.quantile(noise, 0.3)).astype(np.uint8), {}


MAKERS: dict[str, Callable[[Path], Made]] = {
    maker.__name__: maker for maker in (berea, iron_400, thin_bone_6, stiff_spheres, polycrystal, porous_20)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", type=Path, help="the folder of the scans")
    parser.add_argument("folder", type=Path, help="where the images go")
    parser.add_argument("names", nargs="+", choices=MAKERS)
    options = parser.parse_args()

    def make(name: str) -> None:
        image, keys = MAKERS[name](options.scans)
        np.save(options.folder / f"{name}.npy", image)
        (options.folder / f"{name}.json").write_text(json.dumps(keys))

    options.folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor() as pool:
        list(pool.map(make, options.names))


if __name__ == "__main__":
    main()
