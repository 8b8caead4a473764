"""Loads an OpenAPI document with FastMCP. Prints the tools, the seconds and the peak memory in KiB."""

import asyncio
import json
import resource
import sys
import time
from pathlib import Path

import httpx2
from fastmcp import FastMCP


def load(document: dict[str, object]) -> FastMCP:
    return FastMCP.from_openapi(document, client=httpx2.AsyncClient(base_url="http://127.0.0.1:9"))


async def main() -> None:
    # What FastMCP imports on first use is no part of the time.
    await load({"openapi": "3.0.3", "info": {"title": "", "version": ""}, "paths": {}}).list_tools()
    began = time.perf_counter()
    tools = await load(json.loads(Path(sys.argv[1]).read_bytes())).list_tools()
    print(len(tools), time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


asyncio.run(main())
