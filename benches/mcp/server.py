"""A server on the official Python SDK."""

from typing import Any

from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel

server: MCPServer[Any] = MCPServer("adder", log_level="ERROR")


class Sum(BaseModel):
    sum: int


@server.tool()
async def add(a: int, b: int) -> Sum:
    """Add two numbers."""
    return Sum(sum=a + b)


server.run()
