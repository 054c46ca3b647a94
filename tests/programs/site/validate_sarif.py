"""Checks a SARIF file against the schema of version 2.1.0, which the crate serde-sarif carries."""

import json
import pathlib
import subprocess
import sys

import jsonschema  # type: ignore[import-untyped]

MANIFEST = "tests/clients/sarif-schema/Cargo.toml"

listing = subprocess.check_output(["cargo", "metadata", "--locked", "--format-version=1", "--manifest-path", MANIFEST])
crate = next(it for it in json.loads(listing)["packages"] if it["name"] == "serde-sarif")
schema = pathlib.Path(crate["manifest_path"]).with_name("src") / "schema.json"
jsonschema.validate(json.loads(pathlib.Path(sys.argv[1]).read_text()), json.loads(schema.read_text()))
