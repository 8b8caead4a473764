"""Writes one library of tools for each framework, with a program that calls its last tool."""

import random
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]

NAMES = ["first", "second", "third", "fourth"]
# Each type, and a value of it.
TYPES: dict[str, object] = {
    "String": "pier",
    "u32": 7,
    "f64": 1.5,
    "bool": True,
    "Option<String>": "north",
    "Vec<String>": ["a", "b"],
}
STRUCT = """#[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
pub struct {} {{
    /// Where to look.
    pub place: String,
    /// How many to take.
    pub limit: Option<u32>,
}}
"""


@dataclass(frozen=True)
class Tool:
    """Signatures vary, so that the compiler cannot share one tool's generic code among them all."""

    number: int
    parameters: dict[str, str]

    @staticmethod
    def numbered(number: int) -> "Tool":
        chance = random.Random(number)
        types = chance.choices(list(TYPES), k=chance.randint(2, 4))
        if number % 5 == 0:
            types[-1] = f"Filter{number}"
        return Tool(number, dict(zip(NAMES, types)))

    @property
    def name(self) -> str:
        return f"tool{self.number}"

    def arguments(self) -> dict[str, object]:
        return {name: TYPES.get(kind, {"place": "quay"}) for name, kind in self.parameters.items()}

    def structs(self) -> str:
        return "".join(STRUCT.format(kind) for kind in self.parameters.values() if kind not in TYPES)

    def fields(self) -> str:
        return "".join(
            f"    /// The {name} value.\n    {name}: {kind},\n" for name, kind in self.parameters.items()
        )

    def function(self, attribute: str, parameters: str, error: str) -> str:
        shown = " ".join(f"{{{name}:?}}" for name in self.parameters)
        return (
            f"/// Look up record {self.number} of the harbour.\n#[{attribute}]\n"
            f"pub async fn {self.name}(\n{parameters}) -> Result<String, {error}> {{\n"
            f'    Ok(format!("record {self.number}: {shown}"))\n}}\n'
        )


def ours(tools: list[Tool]) -> str:
    functions = "".join(tool.function("tool", tool.fields(), "ToolError") for tool in tools)
    listed = ", ".join(tool.name for tool in tools)
    return f"""use agent_core::{{Catalog, ToolError, tool, tools}};
{functions}
pub fn all() -> Catalog {{ tools![{listed}] }}
"""


def rig(tools: list[Tool]) -> str:
    functions = "".join(tool.function("rig::rig_tool", tool.fields(), "ToolExecutionError") for tool in tools)
    added = "".join(f"    set.add_tool({tool.name.title()});\n" for tool in tools)
    return f"""use rig::tool::{{ToolExecutionError, ToolSet}};
{functions}
pub fn all() -> ToolSet {{\n    let mut set = ToolSet::default();\n{added}    set\n}}
"""


def rmcp(tools: list[Tool]) -> str:
    structs = methods = ""
    for tool in tools:
        name, names = f"Input{tool.number}", ", ".join(tool.parameters)
        structs += (
            f"#[derive(serde::Deserialize, schemars::JsonSchema)]\npub struct {name} {{\n{tool.fields()}}}\n"
        )
        methods += tool.function(
            "tool", f"&self, Parameters({name} {{ {names} }}): Parameters<{name}>", "String"
        )
    return f"""use rmcp::{{handler::server::wrapper::Parameters, tool, tool_router}};
{structs}
pub struct All;

#[tool_router(server_handler)]
impl All {{\n{methods}}}
"""


CALL_OURS = """let output = library::all().call(&name, &arguments).await.unwrap();
    println!("{output}");"""

CALL_RIG = """let result = library::all().execute(&name, arguments, &mut Default::default()).await;
    println!("{}", result.output().render());"""

# rmcp calls a tool only on behalf of a peer, so the program is its own client, over a buffer.
CALL_RMCP = r"""use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
    let (mut client, server) = tokio::io::duplex(4096);
    let _running = rmcp::service::serve_directly(library::All, server, None);
    let params = format!(r#"{{"name":"{name}","arguments":{arguments}}}"#);
    let request = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#) + "\n";
    client.write_all(request.as_bytes()).await.unwrap();
    let reply = BufReader::new(client).lines().next_line().await.unwrap().unwrap();
    let reply: rmcp::serde_json::Value = reply.parse().unwrap();
    println!("{}", reply["result"]["content"][0]["text"].as_str().unwrap());"""


@dataclass(frozen=True)
class Framework:
    name: str
    source: str
    library: Callable[[list[Tool]], str]
    call: str

    def write(self, folder: Path, count: int) -> Tool:
        """Gives the last tool."""
        tools = [Tool.numbered(number) for number in range(count)]
        (folder / "src").mkdir(parents=True, exist_ok=True)
        (folder / "src/lib.rs").write_text("".join(tool.structs() for tool in tools) + self.library(tools))
        (folder / "src/main.rs").write_text(MAIN.format(self.call))
        (folder / "Cargo.toml").write_text(MANIFEST.format(self.name, self.source))
        # The same compiler, and the same versions of the crates that the frameworks share.
        for file in ["Cargo.lock", "rust-toolchain.toml"]:
            shutil.copy(REPOSITORY / file, folder)
        return tools[-1]


MAIN = """fn main() {{
    let [name, arguments] = [1, 2].map(|at| std::env::args().nth(at).unwrap());
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {{
    {}
    }});
}}
"""

MANIFEST = """[package]
name = "library"
edition = "2024"

[dependencies]
{} = {{ default-features = false, {} }}
schemars = "1"
serde = {{ version = "1", features = ["derive"] }}
tokio = {{ version = "1", features = ["rt"] }}

# As for a crate from a registry or a git URL, which ours here is not.
[profile.dev.package."*"]
incremental = false

[profile.release]
strip = true
"""

FRAMEWORKS = [
    Framework("agent-core", f"path = '{REPOSITORY / 'agent-core'}'", ours, CALL_OURS),
    Framework("rig", 'version = "=0.44.0", features = ["agent", "derive"]', rig, CALL_RIG),
    Framework("rmcp", 'version = "=3.17.0", features = ["macros", "server"]', rmcp, CALL_RMCP),
]
