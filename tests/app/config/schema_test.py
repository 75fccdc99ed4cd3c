"""Checks configs/schema.json against the examples and the parser. Usage: schema_test.py PROGRAM"""

import json
import re
import subprocess
import sys
import unittest
from pathlib import Path
from typing import Any

from jsonschema import Draft7Validator
from ruamel.yaml import YAML

SCHEMA = json.loads(Path("configs/schema.json").read_text(encoding="utf-8"))
PROGRAM = sys.argv.pop(1)


def load(path: Path) -> Any:
    return YAML(typ="safe", pure=True).load(path)


def offered_by_parser(assignment: str, config: str = "cantilever") -> set[str]:
    """The keys or words that the program lists when it refuses a wrong one."""
    command = [PROGRAM, f"configs/{config}.yaml", "--check", "--set", assignment]
    message = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    listed = re.search(r"(?:The keys here are:|expected one of) ([\w, ]+)", message)
    return set(listed[1].split(", ")) if listed else {message}


def schema_at(path: str) -> Any:
    node = SCHEMA["definitions"].get(path.split(".")[0], SCHEMA["properties"].get(path.split(".")[0]))
    for key in path.split(".")[1:]:
        node = node["properties"][key]
    return node


class SchemaTest(unittest.TestCase):
    def test_accepts_every_example(self) -> None:
        Draft7Validator.check_schema(SCHEMA)
        examples = sorted(Path("configs").glob("*.yaml"))
        self.assertTrue(examples)
        for example in examples:
            with self.subTest(example.name):
                Draft7Validator(SCHEMA).validate(load(example))

    def test_refuses_mistakes(self) -> None:
        mistakes: list[dict[str, Any]] = [
            {"solver": {"tolerence": 1e-6}},
            {"solver": {"tolerance": "0,001"}},
            {"materials": [{"labels": 1, "young": 1}]},
            {"mesh": {"spacing": 1}},
            {"mesh": {"file": "a.tif", "crop": "bone"}},
            {"analysis": {"type": "static", "boundary": "mixed"}},
            {"analysis": {"type": "test", "strain": 1, "force": 1}},
        ]
        for mistake in mistakes:
            with self.subTest(mistake):
                self.assertFalse(
                    Draft7Validator(SCHEMA).is_valid(load(Path("configs/gyroid.yaml")) | mistake)
                )

    def test_has_the_keys_of_the_parser(self) -> None:
        blocks = {
            "?=1": [SCHEMA],
            "analysis.?=1": [schema_at(kind) for kind in ("static", "homogenization", "test", "conduction")],
            "analysis.conditions.0.?=1": [schema_at("condition")],
            "analysis.conditions.0.where={x: 1}": [schema_at("where")["anyOf"][1]],
            "analysis={type: homogenization, load: {x: 1}}": [schema_at("homogenization.load")],
            "analysis={type: test, strain: 1, failure: {x: 1}}": [schema_at("failure")],
            "analysis={type: test, strain: 1, ends: {x: 1}}": [schema_at("test.ends")],
            "analysis.conditions.0.displacement={x: 1}": [schema_at("condition.displacement")],
            "materials.0.orientation={x: 1}": [schema_at("material.orientation")],
            "mesh.rotate={x: 1}": [schema_at("turn")],
            "materials.0.?=1": [schema_at("material")],
            "materials.0.plasticity={x: 1}": [schema_at("plasticity")],
            "materials.0.young={x: 1}": [schema_at("law")],
        }
        blocks |= {
            f"{path}.?=1": [schema_at(path)]
            for path in ("mesh", "mesh.generate", "mesh.crop", "mesh.smooth", "mesh.caps", "solver", "output")
        }
        for assignment, schemas in blocks.items():
            with self.subTest(assignment):
                self.assertEqual(
                    offered_by_parser(assignment), {key for s in schemas for key in s["properties"]}
                )

    def test_has_the_words_of_the_parser(self) -> None:
        solver = [f"solver.{key}" for key in ("backend", "operator", "preconditioner", "precision")]
        choices = {f"{path}=x": path for path in ["mesh.generate.shape", "mesh.dtype", "validate", *solver]}
        choices |= {"analysis={type: test, kind: x}": "test.kind"}
        choices |= {"materials.0.plasticity={model: x}": "plasticity.model", "output.steps=x": "output.steps"}
        for assignment, path in choices.items():
            with self.subTest(assignment):
                self.assertEqual(offered_by_parser(assignment), set(schema_at(path)["enum"]))

    def test_has_what_the_parser_offers_in_conduction(self) -> None:
        keys = offered_by_parser("analysis.conditions.0.?=1", "heat-sink")
        self.assertEqual(keys, set(schema_at("flow_condition")["properties"]))
        offered = offered_by_parser("output.fields=x") | offered_by_parser("output.fields=x", "heat-sink")
        self.assertEqual(offered, set(schema_at("field")["enum"]))


if __name__ == "__main__":
    unittest.main()
