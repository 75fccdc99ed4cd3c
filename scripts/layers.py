#!/usr/bin/env python3
"""Checks that no include runs upwards: a file may include only its own layer and those that it stands on.

Give it the sources to check. docs/architecture.md describes the layers.
"""

import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

# Each layer, and those that it stands on directly. A file is in the layer whose name is the longest start of
# its path. A name that ends in a slash is one folder, without those inside it.
LAYERS: dict[str, list[str]] = {
    "kernels/": [],
    "kernels/runtime": ["kernels/"],
    "kernels/distributed/": ["kernels/runtime"],
    "kernels/algorithms": ["kernels/distributed/"],
    "kernels/linear/": ["kernels/algorithms"],
    "kernels/stencil": ["kernels/linear/"],
    "kernels/plasticity/": ["kernels/runtime"],
    "meshes/image.hpp": ["kernels/"],
    "meshes/voxels/": ["meshes/image.hpp", "kernels/distributed/"],
    "meshes/generators/": ["meshes/voxels/"],
    "meshes/transforms/": ["meshes/connectivity/"],
    "meshes/connectivity/": ["meshes/voxels/"],
    "meshes/readers/": ["meshes/generators/", "meshes/transforms/"],
    "meshes/surfaces/": ["meshes/readers/"],
    "meshes/preparation.": ["meshes/readers/"],
    "meshes/source.": ["meshes/surfaces/", "meshes/preparation."],
    "solver/": ["meshes/image.hpp"],
    "solver/model/": ["solver/", "kernels/distributed/"],
    "solver/materials/": ["solver/model/", "meshes/voxels/", "kernels/plasticity/"],
    # It must not reach the stencil, whose results it checks.
    "solver/reference/": ["solver/model/"],
    # It must not reach the element or the voxels, so that it serves any physics.
    "solver/linear/": ["solver/", "kernels/linear/"],
    "solver/discretization/": ["solver/linear/", "solver/model/", "kernels/stencil", "kernels/plasticity/"],
    "solver/multigrid/schwarz/": ["solver/discretization/", "meshes/connectivity/"],
    "solver/multigrid/": ["solver/multigrid/schwarz/"],
    "solver/postprocess/": ["solver/discretization/"],
    "solver/drivers/": ["solver/multigrid/", "solver/postprocess/"],
    "solver/analyses/specimen/": ["solver/model/", "meshes/connectivity/"],
    "solver/analyses/nullspace/": ["solver/analyses/specimen/"],
    "solver/analyses/boundary/": ["solver/analyses/nullspace/", "solver/materials/"],
    "solver/analyses/": [
        "solver/analyses/boundary/",
        "solver/drivers/",
        "solver/reference/",
        "meshes/transforms/",
    ],
    "app/version.hpp": [],
    "app/table.hpp": ["kernels/"],
    "app/config/": ["solver/materials/", "meshes/source."],
    "app/report/": ["solver/materials/", "app/table.hpp"],
    "app/output/": ["app/version.hpp", "app/table.hpp", "app/config/"],
    "app/": ["app/output/", "app/report/", "solver/analyses/"],
    "app/mpi/": ["kernels/distributed/"],
    "app/sweep/": ["app/"],
    "app/cli/": ["app/sweep/", "app/mpi/"],
    "python/native/": ["app/sweep/"],
    "bench/": ["solver/analyses/", "meshes/source."],
    "examples": ["solver/"],
    "tests": ["app/cli/"],
}
INCLUDE = re.compile(r'\s*#\s*include\s*["<](?:feconv/)?([^">]+)[">]')
ROOT = Path(__file__).resolve().parent.parent


def layer_of(path: str) -> str | None:
    def holds(layer: str) -> bool:
        return path.startswith(layer) and not (layer.endswith("/") and "/" in path[len(layer) :])

    return max(filter(holds, LAYERS), key=len, default=None)


@cache
def within_reach(layer: str) -> frozenset[str]:
    return frozenset([layer]).union(*map(within_reach, LAYERS[layer]))


def faults(path: str, text: str) -> Iterator[str]:
    """What is wrong with a source's includes. Its path starts at the project's root."""
    layer = layer_of(path)
    if layer is None:
        yield f"{path}: its folder is in no layer. Add it to scripts/layers.py"
        return
    for number, line in enumerate(text.splitlines(), 1):
        if not (include := INCLUDE.match(line)):
            continue
        if include[1].startswith("."):
            yield f"{path}:{number}: name {include[1]} from the project's root"
        elif (other := layer_of(include[1])) and other not in within_reach(layer):
            yield f"{path}:{number}: {layer} does not stand on {other}, so it may not include {include[1]}"


def main(paths: list[str]) -> int:
    found = [fault for path in paths for fault in faults(path, (ROOT / path).read_text(encoding="utf-8"))]
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
