#!/usr/bin/env python3
"""Measures the figures of docs/performance.md, and writes that page's tables and chart.

Each measurement is added to the JSON file of figures as it ends, so a machine may run only a part.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from performance_page import Json, tables, write_page
from performance_problems import HARD, MADE_CELLS, ONE_CASE, ROCK, SCANS, WATER, gyroid

ROOT = Path(__file__).resolve().parent.parent
GYROID_EDGES = (64, 128, 200, 225, 256, 400, 450, 512, 800, 900)


class Measurement(NamedTuple):
    name: str
    run: Callable[[argparse.Namespace, Path], Json]
    group: str = ""  # A second name for --only, shared by the rows of one table.
    image: str | None = None  # What performance_images.py must make for it.


def plain_write_seconds(path: Path, size: int) -> float:
    """Like the program, it waits until the file is on the disk."""
    block = memoryview(os.urandom(1 << 24))
    start = time.perf_counter()
    with path.open("wb") as file:
        for offset in range(0, size, len(block)):
            file.write(block[: size - offset])
        file.flush()
        os.fsync(file.fileno())
    return time.perf_counter() - start


def run_bench(pattern: str, options: argparse.Namespace, folder: Path) -> Json:
    output = folder / "bench.json"
    command = [str(options.bench), f"--benchmark_filter={pattern}", f"--benchmark_out={output}"]
    environment = os.environ | {"FECONV_DATA_DIR": str(options.data)}
    subprocess.run(command, check=True, timeout=options.timeout, env=environment, capture_output=True)
    return {
        "/".join(row["name"].split("/")[:3]): {
            "device": row["label"],
            "nodes_a_second": row["nodes"],
            "seconds": row["real_time"] / 1000,
        }
        for row in json.loads(output.read_text())["benchmarks"]
        if row["repetitions"] == 1 or row.get("aggregate_name") == "median"
    }


def make_images(names: set[str], options: argparse.Namespace) -> None:
    """Makes those that are not there yet. One that cannot be made fails only the runs that need it."""
    if missing := sorted(name for name in names if not (options.images / f"{name}.json").exists()):
        maker = ROOT / "scripts/performance_images.py"
        start = time.perf_counter()
        subprocess.run([sys.executable, maker, options.data / "scans", options.images, *missing], check=False)
        print(f"The images took {time.perf_counter() - start:.1f} s", flush=True)


def locate_image(config: Json, options: argparse.Namespace, folder: Path) -> Json:
    """The config as the solver takes it, with its image's whole path."""
    mesh = dict(config["mesh"])
    if made := mesh.pop("made", None):
        mesh["file"] = str(options.images.resolve() / f"{made}.npy")
        config = config | json.loads((options.images / f"{made}.json").read_text())
    elif "file" in mesh:
        scan = options.data.resolve() / "scans" / mesh["file"]
        if scan.suffix == ".zip":
            with zipfile.ZipFile(scan) as archive:
                scan = archive.extract(archive.namelist()[0], folder)
        mesh["file"] = str(scan)
    return config | {"mesh": mesh}


def run_solve(
    name: str, config: Json, flags: list[str], ranks: int, options: argparse.Namespace, folder: Path
) -> Json:
    path, results = folder / "config.yaml", folder / "results"
    path.write_text(json.dumps(locate_image(config, options, folder), ensure_ascii=False), encoding="utf-8")
    backend = "cuda" if "gpu" in name.split("/") else "cpu"
    command = [str(options.solve), str(path), f"--output={results}", "--backend", backend, "--quiet", *flags]
    if ranks > 1:
        command = [*shlex.split(options.mpirun), "-n", str(ranks), *command]
    start = time.perf_counter()
    process = subprocess.run(command, timeout=options.timeout, capture_output=True)
    seconds = time.perf_counter() - start
    if process.returncode != 3:  # A run that did not converge is shown as such.
        process.check_returncode()
    summary = json.loads((results / "summary.json").read_text(encoding="utf-8"))
    record: Json = {key: summary[key] for key in ("device", "converged", "memory")} | {
        "size": summary["mesh"]["size"],
        "solid_voxels": summary["mesh"]["solid_voxels"],
        "iterations": [case["iterations"] for case in summary["cases"]],
        "answer": summary["test"]["force"] if "test" in summary else summary["stiffness"][0][0],
        "stiffness": summary.get("stiffness"),
        "seconds": summary["seconds"] | {"process": seconds},
    }
    for field in results.glob("*.vti") if name.endswith("/fields") else []:
        record["field_bytes"] = field.stat().st_size
        field.unlink()
        record["seconds"]["plain_write"] = plain_write_seconds(field, record["field_bytes"])
    return {name: record}


def measurements() -> Iterator[Measurement]:
    def solve(name: str, config: Json, *flags: str, ranks: int = 1, group: str = "") -> Measurement:
        run = partial(run_solve, name, config, list(flags), ranks)
        return Measurement(name, run, group, config["mesh"].get("made"))

    for task in ("gpu/large", "gpu/gyroids", "gpu/sparse", "gpu/elements"):
        yield Measurement(task, partial(run_bench, task))
    for name, config in SCANS.items():
        yield solve(f"gpu/{name}/default", config, group="peers" if name == "berea" else "")
        for element in ("bbar", "hybrid"):
            yield solve(f"gpu/{name}/{element}", config, f"--set=solver.element={element}")
    yield solve("gpu/iron_400/default", MADE_CELLS["iron_400"], group="peers")
    for name, config in MADE_CELLS.items():
        yield solve(f"gpu/{name}/loose", config, "--set=solver.tolerance=1e-2", group="peers")
    for name, config in HARD.items():
        yield solve(f"gpu/hard/{name}", config, group="hard")
    yield solve("gpu/berea/saturated", SCANS["berea"] | {"materials": [WATER, ROCK[1]]})
    yield solve("gpu/berea/single", SCANS["berea"], "--set=solver.precision=single")
    yield solve("gpu/berea/fields", SCANS["berea"] | {"analysis": ONE_CASE, "output": {}})
    large_bone = SCANS["lhdl_200"] | {"mesh": {"file": "lhdl_200.tif", "refine": 4}, "output": {}}
    yield solve("gpu/lhdl_800/fields", large_bone)
    for edge in GYROID_EDGES:
        yield solve(f"gpu/gyroid/{edge:03}", gyroid(edge), group="hard" if edge == 900 else "")
    for task in ("cpu/large", "cpu/sparse", "cpu/compression", "cpu/elements"):
        yield Measurement(task, partial(run_bench, task))
    yield solve("cpu/lhdl_200/default", SCANS["lhdl_200"], group="peers")
    yield solve("cpu/lhdl_200/one_thread", SCANS["lhdl_200"], "--threads=1")
    yield solve("cpu/lhdl_200/jacobi", SCANS["lhdl_200"], "--set=solver.preconditioner=jacobi")
    for ranks in (1, 4):
        yield solve(f"ranks/cpu/gyroid/{ranks}", gyroid(256) | {"output": {}}, ranks=ranks)
    for name in ("lhdl_200", "cast_iron"):
        yield solve(f"ranks/cpu/{name}/1", SCANS[name], "--threads=8")
        yield solve(f"ranks/cpu/{name}/8", SCANS[name], "--threads=1", ranks=8)


def save(figures: Json, path: Path) -> None:
    lines = (f"{json.dumps(name)}: {json.dumps(figures[name])}" for name in sorted(figures))
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def measure(figures: Json, options: argparse.Namespace) -> bool:
    """Returns whether all ran. One that fails loses its old figures, lest they pass for new."""
    chosen = [one for one in measurements() if any(map(options.only.search, (one.name, one.group)))]
    if not chosen:
        sys.exit("--only matches none of: " + " ".join(one.name for one in measurements()))
    make_images({one.image for one in chosen if one.image}, options)
    complete = True
    for name, run, *_ in chosen:
        for old in [key for key in figures if key.startswith(name)]:
            del figures[old]
        start = time.perf_counter()
        try:
            with tempfile.TemporaryDirectory() as folder:
                figures |= run(options, Path(folder))
            print(f"{name} took {time.perf_counter() - start:.1f} s", flush=True)
        except (OSError, subprocess.SubprocessError, zipfile.BadZipFile) as error:
            message = (getattr(error, "stderr", None) or b"").decode(errors="replace")
            print(f"{name} FAILED: {error}\n{message}", file=sys.stderr, flush=True)
            complete = False
        save(figures, options.figures)
    return complete


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add(
        "--only",
        type=re.compile,
        default=".",
        metavar="REGEX",
        help="the measurements to run, such as ^gpu, or peers|hard for the page's first two tables",
    )
    add(
        "--merge",
        type=Path,
        nargs="*",
        metavar="JSON",
        help="run nothing, and add the figures in these files",
    )
    add("--solve", type=Path, default=ROOT / "build/feconv-solve", help="the solver")
    add("--bench", type=Path, default=ROOT / "build/feconv-bench", help="the benchmarks")
    add(
        "--data",
        type=Path,
        default=os.environ.get("FECONV_DATA_DIR", "."),
        help="the folder that holds scans/",
    )
    add("--images", type=Path, help="keep the images that it makes in this folder, and use them again")
    add("--figures", type=Path, default=ROOT / "docs/performance.json", help="read, and added to")
    add("--page", type=Path, default=ROOT / "docs/performance.md", help="its chart goes in images/ beside it")
    add("--mpirun", default="mpirun", help="the launcher, with any options but -n")
    add("--timeout", type=float, default=300, help="seconds, for each program that is started")
    options = parser.parse_args()
    options.solve, options.bench = options.solve.absolute(), options.bench.absolute()

    figures: Json = json.loads(options.figures.read_text()) if options.figures.exists() else {}
    with tempfile.TemporaryDirectory() as scratch:
        options.images = options.images or Path(scratch)
        complete = options.merge is not None or measure(figures, options)
    for part in options.merge or []:
        figures |= json.loads(part.read_text())
    save(figures, options.figures)
    write_page(figures, options.page)
    print(tables(figures))
    return 0 if complete else 1


if __name__ == "__main__":
    sys.exit(main())
