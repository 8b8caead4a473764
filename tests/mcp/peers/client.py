"""Uses the fixture catalog through the official Python SDK, which checks results against their schemas."""

import asyncio
import sys
from typing import Any

from jsonschema import Draft202012Validator
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult


async def accept(context: Any, params: Any) -> ElicitResult:
    asks_for_text = "answer" in params.requested_schema["properties"]
    return ElicitResult(action="accept", content={"answer": "Oslo"} if asks_for_text else {})


async def use(client: Client) -> None:
    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    for tool in tools.values():
        Draft202012Validator.check_schema(tool.input_schema)
    assert tools["berth"].annotations and tools["berth"].annotations.read_only_hint

    expected: list[tuple[str, dict[str, Any], Any]] = [
        ("berth", {"number": "4", "extra": {"a": 1}}, {"number": 4, "notes": [{"a": 1}]}),
        ("stack", {}, {"result": {"On": {"On": "Empty"}}}),
        ("chatter", {}, {"result": ""}),
        ("release", {"lot": 4}, {"result": "released 4"}),
    ]
    for name, arguments, structured in expected:
        result = await client.call_tool(name, arguments)
        assert result.structured_content == structured, result
    assert "Oslo" in str((await client.call_tool("ask_user", {"question": "Which port?"})).content)
    assert not (await client.call_tool("all_names")).is_error
    refused = await client.call_tool("berth", {"number": 300})
    assert refused.is_error and "255" in str(refused.content), refused
    mixed = await client.call_tool("test_multiple_content_types")
    assert [block.type for block in mixed.content] == ["text", "image", "resource"]

    steps: list[float] = []

    async def keep(progress: float, total: float | None, message: str | None) -> None:
        steps.append(progress)

    await client.call_tool("nap", {"millis": 300}, progress_callback=keep)
    assert steps == [1], steps


async def main(program: str, url: str) -> None:
    servers: list[StdioServerParameters | str] = [StdioServerParameters(command=program, args=["mcp"]), url]
    for server in servers:
        for mode, revision in [("auto", "2026-07-28"), ("legacy", "2025-11-25")]:
            async with Client(server, mode=mode, elicitation_callback=accept) as client:
                assert client.protocol_version == revision
                await use(client)


asyncio.run(main(*sys.argv[1:]))
