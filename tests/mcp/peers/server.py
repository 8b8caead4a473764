"""A server on the official Python SDK: on loopback if PORT is set, and otherwise on stdio."""

import os
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server: MCPServer[Any] = MCPServer("harbour", log_level="ERROR")


@server.tool()
async def ports(count: int, ctx: Context[Any, Any]) -> list[str]:
    """List ports."""
    await ctx.report_progress(1, 2)
    return ["Oslo", "Riga", "Kiel"][:count]


@server.tool()
def moor() -> str:
    """Fail."""
    raise ToolError("berth is occupied")


@server.tool()
async def grow(name: str, ctx: Context[Any, Any]) -> None:
    """Add a tool, and say so in the manner of each revision."""
    server.add_tool(moor, name=name)
    await ctx.notify_tools_changed()
    await ctx.session.send_tool_list_changed()


if "PORT" in os.environ:
    server.run("streamable-http", host="127.0.0.1", port=int(os.environ["PORT"]))
else:
    server.run()
