"""Turns the figures of performance.py into tables and a chart, leaving out what was not measured."""

from collections.abc import Callable, Iterable, Iterator
from html import escape
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Row = list[str]

BEGIN = "<!-- scripts/performance.py writes from here -->"
END = "<!-- to here -->"
CHART = "images/performance.svg"

# The problem, feconv's runs of it, and the peers'. feconv's first run gives the answer that the others are
# held against, and its last is as accurate as theirs.
PEERS = [
    (
        f"{label}, 400³, GPU",
        [f"gpu/{image}/default", f"gpu/{image}/loose"],
        [f"peers/mugrid/{image}", f"peers/fft_floor/{image}"],
    )
    for image, label in (("berea", "Berea"), ("iron_400", "Cast iron"))
] + [("`lhdl_200`, CPU", ["cpu/lhdl_200/default"], ["peers/parosol/lhdl_200"])]
HARD = {
    "gpu/hard/berea_mixed": "Berea, `boundary: mixed`",
    "gpu/hard/berea_soft_pores": "Berea, its pores filled at 1e-6",
    "gpu/hard/stiff_spheres": "Stiff spheres, at a contrast of 1e5",
    "gpu/hard/flat_voxels": "`lhdl_200`, voxels of 4 : 1",
    "gpu/hard/porous_10_1": "Porous cube, voxels of 10 : 1",
    "gpu/hard/porous_1_10": "Porous cube, voxels of 1 : 10",
    "gpu/hard/thin_bone_6": "`trab1240`, mirrored six times",
    "gpu/hard/polycrystal": "Polycrystal, 2,000 grains",
    "gpu/gyroid/900": "Gyroid",
}
# The task, what it is, feconv's way of doing it, and the baseline.
PRODUCTS = [
    ("gpu/large_float", "GPU, 512³, float", "factored", "copy"),
    ("gpu/large_double", "GPU, 512³, double", "factored", "copy"),
    ("gpu/sparse_float", "GPU, 128³, float", "factored", "cusparse"),
    ("gpu/sparse_double", "GPU, 128³, double", "factored", "cusparse"),
    ("gpu/gyroids_float", "GPU, 32 gyroids of 40³ × 6 cases, float", "factored", "pattern"),
    ("cpu/large_float", "CPU, one thread, 256³, float", "factored", "copy"),
    ("cpu/sparse_float", "CPU, 96³, float", "factored", "eigen"),
    ("cpu/sparse_double", "CPU, 96³, double", "factored", "eigen"),
]
WAYS = {
    "copy": "a copy of the vector",
    "cusparse": "cuSPARSE",
    "eigen": "Eigen",
    "pattern": "the pattern form",
    "eigen_jacobi": "Eigen's CG with Jacobi",
    "eigen_cholesky": "Eigen's CG with incomplete Cholesky",
}
SCANS = {
    "gpu/cast_iron/default": "Cast iron, GPU",
    "gpu/ketton/default": "Ketton, GPU",
    "gpu/berea/default": "Berea, GPU",
    "gpu/berea/saturated": "Berea, GPU, with water",
    "gpu/berea/single": "Berea, GPU, `precision: single`",
    "gpu/trab1240/default": "`trab1240`, GPU",
    "gpu/lhdl_200/default": "`lhdl_200`, GPU",
    "gpu/lhdl_800/fields": "`lhdl_200` refined four times, GPU",
    "cpu/lhdl_200/default": "`lhdl_200`, CPU",
    "cpu/lhdl_200/one_thread": "`lhdl_200`, CPU, one thread",
    "cpu/lhdl_200/jacobi": "`lhdl_200`, CPU, `preconditioner: jacobi`",
}
ELEMENT_PRODUCTS = {
    f"{device}/elements_{kind}_{precision}": f"{device.upper()}, {words}, {precision}"
    for device, precision in (("gpu", "float"), ("gpu", "double"), ("cpu", "float"))
    for kind, words in (("cubes", "isotropic"), ("boxes", "unequal edges"), ("crystals", "anisotropic"))
}
# The run across ranks, what it is, and the run on one rank that it is compared with.
RANKS = [
    ("ranks/cpu/gyroid/4", "Gyroid 256³ with fields, CPU, 4 ranks", "ranks/cpu/gyroid/1"),
    ("ranks/cpu/lhdl_200/8", "`lhdl_200`, 8 ranks beside 8 threads", "ranks/cpu/lhdl_200/1"),
    ("ranks/cpu/cast_iron/8", "Cast iron, 8 ranks beside 8 threads", "ranks/cpu/cast_iron/1"),
]


def short(value: float) -> str:
    return f"{value:,.0f}" if value >= 999.5 else f"{value:#.3g}".rstrip(".")


def work_seconds(run: Json) -> float:
    return float(run["seconds"].get("setup", 0) + run["seconds"]["solve"])


def iterations(run: Json) -> str:
    low, high = min(run["iterations"]), max(run["iterations"])
    return (f"{low:,}" if low == high else f"{low:,}–{high:,}") + (
        "" if run.get("converged", True) else ", not converged"
    )


def size_text(run: Json) -> str:
    return f"{run['size'][0]}³" if len(set(run["size"])) == 1 else " × ".join(map(str, run["size"]))


def memory_text(run: Json) -> str:
    return short(run["memory"]["peak_device_bytes"] / run["solid_voxels"])


def extent(run: Json) -> Row:
    """The columns Voxels, Cases and Iterations a case."""
    return [size_text(run), str(len(run["iterations"])), iterations(run)]


def answers(run: Json) -> list[float]:
    return [value for row in run.get("stiffness") or [[run["answer"]]] for value in row if value is not None]


def difference(run: Json, baseline: Json) -> str:
    """The largest change in the force or in an entry of the stiffness, over the baseline's force or C11."""
    largest = max(abs(a - b) for a, b in zip(answers(run), answers(baseline), strict=True))
    return f"{largest / abs(baseline['answer']):.0e}"


def solver_text(name: str, run: Json) -> str:
    match name.split("/"):
        case ["peers", "mugrid", _]:
            return f"muGrid {run['version']}, to {run['tolerance']:g}"
        case ["peers", "fft_floor", _]:
            return f"The FFT floor, at {short(1000 * run['seconds']['six_transforms'])} ms an iteration"
        case ["peers", "parosol", _]:
            return f"ParOSol, {run['device']}"
        case [*_, "loose"]:
            return "feconv, `tolerance: 1e-2`"
        case ["cpu", *_]:
            return f"feconv, {run['device'].partition(',')[0]}"
    return "feconv, default"


def peer_rows(figures: Json) -> Iterator[Row]:
    yield ["Problem", "Solver", "Iterations a case", "Time, s", "Over feconv's", "Differs by"]
    for label, ours, theirs in PEERS:
        runs = {name: figures[name] for name in ours + theirs if name in figures}
        exact, equal = runs.get(ours[0]), runs.get(ours[-1])
        for index, (name, run) in enumerate(runs.items() if len(runs) > 1 else []):
            answered = run is not exact and ("answer" in run or "stiffness" in run)
            yield [
                "" if index else label,
                solver_text(name, run),
                iterations(run),
                short(work_seconds(run)),
                f"{short(work_seconds(run) / work_seconds(equal))} ×" if equal and name in theirs else "",
                difference(run, exact) if exact and answered else "",
            ]


def hard_rows(figures: Json) -> Iterator[Row]:
    times = ["Set-up and solve, s", "Set-up alone, s", "Statistics, s", "Process, s"]
    yield ["Hard image, GPU", "Voxels", "Cases", "Iterations a case", *times]
    for name, label in HARD.items():
        if run := figures.get(name):
            seconds = work_seconds(run), *(run["seconds"][part] for part in ("setup", "write", "process"))
            yield [label, *extent(run), *map(short, seconds)]


def rates(figures: Json) -> Iterator[tuple[str, float, str, float]]:
    """In 10^9 nodes a second: the task, feconv's rate, the baseline, and its rate."""
    for task, label, *ways in PRODUCTS:
        if all(f"{task}/{way}" in figures for way in ways):
            ours, theirs = (figures[f"{task}/{way}"]["nodes_a_second"] / 1e9 for way in ways)
            yield label, ours, WAYS[ways[1]], theirs


def product_rows(figures: Json) -> Iterator[Row]:
    yield ["One product K u", "Factored form, 10⁹ nodes/s", "Beside", "Its 10⁹ nodes/s", "Ratio"]
    for label, ours, baseline, theirs in rates(figures):
        yield [label, short(ours), baseline, short(theirs), short(ours / theirs)]


def scan_rows(figures: Json) -> Iterator[Row]:
    yield [
        "Scan",
        "Voxels",
        "Cases",
        "Iterations a case",
        "Set-up and solve, s",
        "Process, s",
        "Bytes a solid voxel",
    ]
    for name, label in SCANS.items():
        if run := figures.get(name):
            times = short(work_seconds(run)), short(run["seconds"]["process"])
            yield [label, *extent(run), *times, memory_text(run)]


def element_rows(figures: Json) -> Iterator[Row]:
    yield ["Elements", "`full`", "`bbar`", "`hybrid`"]
    for task, label in ELEMENT_PRODUCTS.items():
        runs = [figures.get(f"{task}/{element}", {}) for element in ("full", "bbar", "hybrid")]
        if all(runs):
            ratios = (f"{run['seconds'] / runs[0]['seconds']:.2f} ×" for run in runs[1:])
            yield [f"One product: {label}", f"{short(1000 * runs[0]['seconds'])} ms", *ratios]
    for name, label in SCANS.items():
        runs = [figures.get(name.replace("default", way), {}) for way in ("default", "bbar", "hybrid")]
        if name.endswith("default") and all(runs):
            yield [f"Iterations in all: {label}", *(str(sum(run["iterations"])) for run in runs)]


def gyroid_rows(figures: Json) -> Iterator[Row]:
    yield [
        "Gyroid, GPU",
        "Iterations",
        "Set-up and solve, s",
        "ns a voxel",
        "Bytes a solid voxel",
        "C₁₁ / E",
        "Predicted",
    ]
    runs = {run["size"][0]: run for name, run in figures.items() if name.startswith("gpu/gyroid/")}
    for edge, run in sorted(runs.items()):
        predicted = ""
        if edge / 2 in runs and edge / 4 in runs:
            # The error of a stepped surface halves with the voxel.
            predicted = f"{1.5 * runs[edge // 2]['answer'] - 0.5 * runs[edge // 4]['answer']:.6f}"
        times = short(work_seconds(run)), short(1e9 * work_seconds(run) / edge**3)
        yield [f"{edge}³", iterations(run), *times, memory_text(run), f"{run['answer']:.6f}", predicted]


def comparison_rows(figures: Json) -> Iterator[Row]:
    def row(label: str, ours: float, baseline: str, theirs: float) -> Row:
        return [label, short(ours), baseline, short(theirs), short(theirs / ours)]

    yield ["Task", "feconv, s", "Beside", "Its time, s", "Speed-up"]
    for name, scan in (("berea", "Berea"), ("lhdl_800", "`lhdl_200` refined four times")):
        if run := figures.get(f"gpu/{name}/fields"):
            label = f"{scan}, one case's default fields, {run['field_bytes'] / 1e9:.1f} GB"
            yield row(label, run["seconds"]["write"], "a plain write", run["seconds"]["plain_write"])
    for way in ("eigen_jacobi", "eigen_cholesky"):
        ours, theirs = figures.get("cpu/compression/feconv"), figures.get(f"cpu/compression/{way}")
        if ours and theirs:
            yield row("Cast iron, 64³, compression, CPU", ours["seconds"], WAYS[way], theirs["seconds"])
    for way, baseline in (("one_thread", "one thread"), ("jacobi", "`preconditioner: jacobi`")):
        ours, theirs = figures.get("cpu/lhdl_200/default"), figures.get(f"cpu/lhdl_200/{way}")
        if ours and theirs:
            yield row("`lhdl_200`, CPU", work_seconds(ours), baseline, work_seconds(theirs))


def rank_rows(figures: Json) -> Iterator[Row]:
    yield ["Across ranks", "Iterations a case", "On one", "Time", "Largest rank's memory", "Differs by"]
    for name, label, baseline in RANKS:
        if (run := figures.get(name)) and (one := figures.get(baseline)):
            memory = run["memory"]["peak_host_bytes"] / one["memory"]["peak_host_bytes"]
            yield [
                label,
                iterations(run),
                iterations(one),
                f"{work_seconds(run) / work_seconds(one):.2f} ×",
                f"{100 * memory:.0f} %",
                difference(run, one),
            ]


def table(rows: Iterator[Row]) -> str:
    head, *body = rows
    lines = [head, ["---"] * len(head), *body] if body else []
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


OPENING = (peer_rows, hard_rows)
REST = (product_rows, scan_rows, element_rows, gyroid_rows, comparison_rows, rank_rows)


def tables(figures: Json, kinds: Iterable[Callable[[Json], Iterator[Row]]] = OPENING + REST) -> str:
    texts = (table(rows(figures)) for rows in kinds)
    return "\n\n".join(filter(None, texts))


def devices(figures: Json) -> str:
    def used(kind: str) -> str:
        names = sorted({run["device"] for name, run in figures.items() if name.startswith(kind)})
        return "; ".join(names) or "not measured"

    return f"GPU: {used('gpu')}. CPU: {used('cpu')}."


def chart(figures: Json) -> str:
    """A pair of bars for each task, each pair on a scale of its own."""
    parts = ['<text x="16" y="26" font-weight="bold">One product K u, in 10⁹ nodes a second</text>']
    top = 44
    for label, ours, baseline, theirs in rates(figures):
        parts.append(f'<text x="270" y="{top + 23}" text-anchor="end">{escape(label)}</text>')
        for y, name, rate, colour in (
            (top, "feconv", ours, "#1f6fb2"),
            (top + 19, baseline, theirs, "#9aa3ab"),
        ):
            width = 300 * rate / max(ours, theirs)
            parts.append(f'<rect x="280" y="{y}" width="{width:.1f}" height="16" fill="{colour}"/>')
            parts.append(f'<text x="{286 + width:.1f}" y="{y + 13}">{short(rate)}, {escape(name)}</text>')
        top += 50
    parts.append(f'<text x="280" y="{top + 8}" fill="#555">Each pair has its own scale.</text>')
    frame = f'viewBox="0 0 780 {top + 22}" width="780" font-family="sans-serif" font-size="13"'
    opening = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    return "\n".join([*opening, *parts, "</svg>\n"])


def write_page(figures: Json, page: Path) -> None:
    """Replaces what lies between the page's two marks."""
    text = page.read_text(encoding="utf-8")
    if BEGIN not in text or END not in text:
        raise SystemExit(f"{page} needs the lines {BEGIN} and {END}")
    picture = f"![The operator's speed beside its baselines]({CHART})"
    parts = [BEGIN, tables(figures, OPENING), devices(figures), picture, tables(figures, REST), END]
    body = "\n\n".join(filter(None, parts))
    (page.parent / CHART).parent.mkdir(exist_ok=True)
    (page.parent / CHART).write_text(chart(figures), encoding="utf-8")
    page.write_text(text.partition(BEGIN)[0] + body + text.partition(END)[2], encoding="utf-8")
