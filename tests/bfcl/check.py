"""Compiles every BFCL definition as a `#[tool]` function, and checks its schema and its correct calls.

Usage: check.py CASES FOLDER, where FOLDER is outside the source tree and gets the generated crate.
"""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from generate import Schema, program, tool_name, usable_default

ROOT = Path(__file__).resolve().parents[2]

MANIFEST = f"""\
[package]
name = "bfcl-tools"
edition = "2024"

[dependencies]
agent-core = {{ path = {json.dumps(str(ROOT / "agent-core"))}, default-features = false }}
schemars = "1"
serde = "1"
serde_json = "1"

[profile.dev]
debug = false
incremental = false

[workspace]
"""


def without_null(schema: Schema) -> Schema:
    """The schema of the value inside an `Option`."""
    schema = {**schema.get("anyOf", [{}])[0], **schema}
    if isinstance(schema.get("type"), list):
        schema["type"] = schema["type"][0]
    if "enum" in schema:
        schema["enum"] = [choice for choice in schema["enum"] if choice is not None]
    return schema


def differences(path: str, given: Schema, published: Schema) -> Iterator[str]:
    published = without_null(published)
    kept = {
        "type": given.get("type"),
        # A doc comment cannot begin or end with white space.
        "description": given.get("description", "").strip() or None,
        "enum": list(dict.fromkeys(given["enum"])) if "enum" in given else None,
        **({"maximum": given["maximum"]} if "maximum" in given else {}),
    }
    for keyword, value in kept.items():
        if published.get(keyword) != value:
            yield f"{path}: {keyword} {value!r} became {published.get(keyword)!r}"
    properties = given.get("properties", {})
    required = set(given.get("required", [])) & set(properties)
    if list(properties) != list(published.get("properties", {})):
        yield f"{path}: the properties became {list(published.get('properties', {}))}"
        return
    if required != set(published.get("required", [])):
        yield f"{path}: required {required} became {published.get('required')}"
    for name, inner in properties.items():
        yield from differences(f"{path}.{name}", inner, published["properties"][name])
    if "items" in given:
        yield from differences(f"{path}[]", given["items"], published["items"])


def expected_in_body(tool: Schema, arguments: Schema) -> Schema:
    schema = tool["input_schema"]
    defaults = {name: usable_default(inner) for name, inner in schema["properties"].items()}
    return {name: value for name, value in {**defaults, **arguments}.items() if value is not None}


def run(folder: Path, tools: list[Schema], requests: list[tuple[int, str | None]]) -> list[Any]:
    (folder / "src").mkdir(parents=True, exist_ok=True)
    (folder / "Cargo.toml").write_text(MANIFEST, encoding="utf-8")
    (folder / "src/main.rs").write_text(program(tools), encoding="utf-8")
    for pinned in ["Cargo.lock", "rust-toolchain.toml"]:
        shutil.copy(ROOT / pinned, folder)
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    ran = subprocess.run(
        ["cargo", "run", "--quiet"],
        cwd=folder,
        input=lines,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        check=True,
    )
    return [json.loads(line) for line in ran.stdout.rstrip("\n").split("\n")]


def main() -> int:
    with open(sys.argv[1], encoding="utf-8") as lines:
        cases = [json.loads(line) for line in lines]
    numbers: dict[str, int] = {}
    calls: list[tuple[int, str | None]] = []
    for case in cases:
        own = {tool["name"]: numbers.setdefault(json.dumps(tool), len(numbers)) for tool in case["tools"]}
        calls += [(own[call["name"]], json.dumps(call["arguments"])) for call in case["calls"]]
    tools = [json.loads(text) for text in numbers]
    requests = [(number, None) for number in range(len(tools))] + calls

    faults: list[str] = []
    answers = run(Path(sys.argv[2]), tools, requests)
    for (number, arguments), (name, description, schema, received) in zip(requests, answers, strict=True):
        tool = tools[number]
        if arguments is None:
            given = {**tool["input_schema"], "description": tool["description"]}
            faults += differences(name, given, {**schema, "description": description})
            faults += [f"{tool['name']} became {name}"] if name != tool_name(tool["name"]) else []
        elif received != expected_in_body(tool, json.loads(arguments)):
            faults.append(f"{name}: {arguments} reached the body as {received}")
    print(*faults, f"{len(tools)} definitions, {len(calls)} calls, {len(faults)} faults", sep="\n")
    return 1 if faults or not calls else 0


if __name__ == "__main__":
    sys.exit(main())
