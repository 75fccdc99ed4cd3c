"""The configs that performance.py solves.

A mesh's `file` is one of the scans. Its `made` names an image of performance_images.py instead.
"""

from performance_page import Json


def porous(label: int, young: float, poisson: float) -> list[Json]:
    return [{"labels": 0, "void": True}, {"labels": label, "young": young, "poisson": poisson}]


def problem(mesh: Json, materials: list[Json], analysis: Json) -> Json:
    return {"mesh": mesh, "materials": materials, "analysis": analysis, "output": {"fields": []}}


CELL = {"type": "homogenization"}
ONE_CASE = {"type": "homogenization", "cases": ["xx"]}
PLATES = {"type": "test", "strain": -0.01}
ROCK = porous(255, 94.5, 0.074)
WATER = {"labels": 0, "bulk": 2.2, "shear": 0}
IRON = [{"labels": 87, "young": 39.7, "poisson": 0.2225}, {"labels": 182, "young": 210, "poisson": 0.3}]
BONE = porous(1, 10000, 0.3)
SCANS = {
    "cast_iron": problem({"file": "ggg40_100.raw", "size": [100, 100, 100]}, IRON, CELL),
    "trab1240": problem({"file": "trab1240.npy", "spacing": 0.0606985}, BONE, PLATES),
    "lhdl_200": problem({"file": "lhdl_200.tif", "spacing": 0.0195}, porous(1, 18000, 0.3), PLATES),
    "ketton": problem({"file": "ketton.zip"}, ROCK, CELL),
    "berea": problem({"file": "berea.zip"}, ROCK, CELL),
}
QUARTZ = porous(1, 94.5, 0.074)
FILLER = {"labels": 0, "young": 94.5e-6, "poisson": 0.074}
SPHERES = [{"labels": 0, "young": 1, "poisson": 0.35}, {"labels": 1, "young": 1e5, "poisson": 0.2}]
MADE_CELLS = {
    "berea": problem({"made": "berea"}, QUARTZ, CELL),
    "iron_400": problem({"made": "iron_400"}, IRON, CELL),
}
HARD = {
    "berea_mixed": problem({"made": "berea"}, QUARTZ, CELL | {"boundary": "mixed"}),
    "berea_soft_pores": problem({"made": "berea"}, [FILLER, QUARTZ[1]], ONE_CASE),
    "stiff_spheres": problem({"made": "stiff_spheres"}, SPHERES, ONE_CASE),
    "flat_voxels": problem({"file": "lhdl_200.tif", "spacing": [1, 1, 4]}, BONE, PLATES),
    "porous_10_1": problem({"made": "porous_20", "spacing": [1, 1, 10]}, BONE, PLATES),
    "porous_1_10": problem({"made": "porous_20", "spacing": [10, 10, 1]}, BONE, PLATES),
    "thin_bone_6": problem({"made": "thin_bone_6"}, BONE, PLATES),
    "polycrystal": problem({"made": "polycrystal"}, [], CELL),  # Its materials are made with its image.
}


def gyroid(edge: int) -> Json:
    mesh = {"generate": {"shape": "gyroid", "size": edge, "volume_fraction": 0.3}, "voxels": "whole"}
    return problem(mesh, porous(1, 1, 0.3), ONE_CASE)
