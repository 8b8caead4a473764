"""`with_langgraph.py URL AT_ONCE CALLS SECONDS` prints the runs that it finishes in a second.

A run is a model and a tool that take turns, with each step saved before the next begins.
"""

import asyncio
import operator
import sys
import time
import uuid
from typing import Annotated, TypedDict

from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import END, START, StateGraph
from psycopg import AsyncConnection
from psycopg.rows import DictRow, dict_row
from psycopg_pool import AsyncConnectionPool

URL = sys.argv[1]
AT_ONCE = int(sys.argv[2])
CALLS = int(sys.argv[3])
SECONDS = float(sys.argv[4])


class Chat(TypedDict):
    messages: Annotated[list[str], operator.add]


async def model(state: Chat) -> Chat:
    return {"messages": ["look()" if len(state["messages"]) <= 2 * CALLS else "Done."]}


async def tool(state: Chat) -> Chat:
    return {"messages": ["Nothing there."]}


async def after_model(state: Chat) -> str:
    return END if state["messages"][-1] == "Done." else "tool"


async def main() -> None:
    pool = AsyncConnectionPool(
        URL,
        connection_class=AsyncConnection[DictRow],
        kwargs={"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row},
        min_size=8,
        open=False,
    )
    async with pool:
        await pool.wait()
        saver = AsyncPostgresSaver(pool)
        await saver.setup()
        builder = StateGraph(Chat).add_node(model).add_node(tool)
        builder.add_edge(START, "model").add_edge("tool", "model").add_conditional_edges("model", after_model)
        graph = builder.compile(checkpointer=saver)

        async def work(until: float) -> int:
            runs = 0
            while runs == 0 or time.perf_counter() < until:
                start: Chat = {"messages": ["Look."]}
                thread = uuid.uuid4().hex
                ended = await graph.ainvoke(start, {"configurable": {"thread_id": thread}}, durability="sync")
                assert len(ended["messages"]) == 2 * CALLS + 2
                runs += 1
            return runs

        await work(0)
        began = time.perf_counter()
        runs = await asyncio.gather(*(work(began + SECONDS) for _ in range(AT_ONCE)))
        print(sum(runs) / (time.perf_counter() - began))


asyncio.run(main())
