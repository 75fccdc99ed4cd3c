#!/usr/bin/env python3
"""Writes configs/scans/: three made-up grey scans of a small bone, each with its two masks, as Scanco's AIM.

They stand in for a cohort in docs/tutorial-bone.md. It needs NumPy.
"""

import struct
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

FOLDER = Path(__file__).parents[1] / "configs" / "scans"
SHAPE = (32, 48, 48)
VOXEL_NANOMETRES = 60700
# Of the first voxel in the scanner's field of view, [x, y, z].
POSITION = (900, 700, 0)
MU_SCALING = 8192
# In mg HA/cm³, as the densities below are.
SLOPE, INTERCEPT = 1600.0, -390.0
TISSUE, NOISE = 900.0, 60.0
# The cortex's thickness in voxels, and the share of bone inside it.
SUBJECTS = {"young": (5.0, 0.36), "middle": (4.0, 0.30), "old": (3.0, 0.24)}
LOG = f"""! Processing Log
Mu_Scaling                    {MU_SCALING}
Density: unit                 mg HA/ccm
Density: slope                {SLOPE:.8e}
Density: intercept            {INTERCEPT:.8e}
"""


def write_aim(path: Path, voxels: NDArray[np.int8 | np.int16], start: tuple[int, ...] = (0, 0, 0)) -> None:
    """Version 3. `start` is the first voxel's [z][y][x] index in the scan."""
    position = [first + index for first, index in zip(POSITION, start[::-1], strict=True)]
    triples = [*position, *voxels.shape[::-1], *[0] * 15, *[VOXEL_NANOMETRES] * 3]
    header = struct.pack("<12x2H24q16x", voxels.itemsize, voxels.itemsize, *triples)
    log = LOG.encode()
    lengths = struct.pack("<5q", 40, len(header), len(log), voxels.nbytes, 0)
    path.write_bytes(b"AIMDATA_V030   \0" + lengths + header + log + voxels.tobytes())


def write_mask(path: Path, inside: NDArray[np.bool_]) -> None:
    """Cut down to the box around it, as the scanner's own masks are."""
    box = tuple(slice(index.min(), index.max() + 1) for index in np.nonzero(inside))
    write_aim(path, (127 * inside[box]).astype(np.int8), tuple(int(side.start) for side in box))


def blurred(values: NDArray[np.float64], sigmas: tuple[float, float, float]) -> NDArray[np.float64]:
    frequencies = np.meshgrid(*map(np.fft.fftfreq, values.shape), indexing="ij")
    squares = sum((sigma * frequency) ** 2 for sigma, frequency in zip(sigmas, frequencies, strict=True))
    return np.fft.ifftn(np.fft.fftn(values) * np.exp(-2 * np.pi**2 * squares)).real


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    random = np.random.default_rng(1)
    _, y, x = np.indices(SHAPE) + 0.5
    depth = 22 - np.hypot(x - SHAPE[2] / 2, 1.15 * (y - SHAPE[1] / 2))
    for name, (cortex, share) in SUBJECTS.items():
        inner = depth > cortex
        shell = (depth > 0) & ~inner
        # Plates along a level of a random field, which is drawn out along the bone's axis.
        distance = np.abs(blurred(random.normal(size=SHAPE), (7, 3, 3)))
        bone = shell | (inner & (distance < np.quantile(distance[inner], share)))
        density = blurred(TISSUE * bone, (0.6, 0.6, 0.6)) + random.normal(0, NOISE, SHAPE)
        write_aim(
            FOLDER / f"{name}_grey.aim", np.rint((density - INTERCEPT) / SLOPE * MU_SCALING).astype(np.int16)
        )
        write_mask(FOLDER / f"{name}_cort.aim", shell)
        write_mask(FOLDER / f"{name}_trab.aim", inner)


if __name__ == "__main__":
    main()
