"""The script of work/src/script.rs, and the laps that the Rust side asks for."""

import asyncio
import json
import sys
import time
from collections.abc import Awaitable, Callable

CYCLES, TOOLS = int(sys.argv[1]), int(sys.argv[2])
SYSTEM = "Use the tools. Never calculate yourself."
PROMPT = "Count up from zero."


async def add(a: int, b: int) -> int:
    """Add two integers."""
    return a + b


def spare_tool(number: int) -> Callable[..., Awaitable[object]]:
    async def search(query: str, limit: int) -> str:
        """Search the records of one department, newest first.

        Args:
            query: The words to look for.
            limit: The most records to give.
        """
        return ""

    search.__name__ = f"search_{number}"
    return search


def functions() -> list[Callable[..., Awaitable[object]]]:
    return [add, *map(spare_tool, range(1, TOOLS))]


def answer_after(count: int) -> str | None:
    """None while the model has to call `add` again."""
    return None if count + 1 < CYCLES else f"I counted to {count}."


def arguments(count: int) -> str:
    return f'{{"a":{count},"b":1}}'


def serve(run: Callable[[], Awaitable[str]]) -> None:
    """For each number on standard input, makes that many runs and prints their CPU time and last output."""

    async def laps() -> None:
        for line in sys.stdin:
            began = time.process_time()
            outputs = [await run() for _ in range(int(line))]
            print(json.dumps([time.process_time() - began, outputs[-1]]), flush=True)

    asyncio.run(laps())
