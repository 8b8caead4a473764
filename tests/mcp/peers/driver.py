"""Does what each line of stdin orders through the official Python client: a call, or else a listing."""

import asyncio
import json
import sys
from typing import Any

from mcp import Client, MCPError, StdioServerParameters
from mcp.types import ElicitResult


async def main(place: str, revision: str, ledger: str) -> None:
    order: dict[str, Any] = {}

    async def answer(context: Any, params: Any) -> ElicitResult:
        return (
            ElicitResult(action="accept", content={}) if order["approves"] else ElicitResult(action="decline")
        )

    async def obey(client: Client, order: dict[str, Any]) -> None:
        said: dict[str, Any]
        try:
            if "name" in order:
                result = await client.call_tool(order["name"], order["arguments"])
                said = {"result": result.model_dump(mode="json", by_alias=True)}
            else:
                said = {"result": {"content": [{"text": (await client.list_tools()).model_dump_json()}]}}
        except MCPError as error:
            said = {"error": {"code": error.code, "message": error.message}}
        print(json.dumps({"id": order["id"], **said}), flush=True)

    program = StdioServerParameters(command=place, args=["mcp"], env={"DESK_LEDGER": ledger})
    server: StdioServerParameters | str = place if place.startswith("http") else program
    mode = "legacy" if revision == "2025-11-25" else "auto"
    async with Client(server, mode=mode, elicitation_callback=answer) as client:
        assert client.protocol_version == revision
        tasks: list[asyncio.Task[None]] = []
        while line := await asyncio.to_thread(sys.stdin.readline):
            order = json.loads(line)
            if "cancels" in order:
                tasks[-1].cancel()
            tasks.append(asyncio.create_task(obey(client, order)))


asyncio.run(main(*sys.argv[1:]))
