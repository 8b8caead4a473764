"""The script, through Strands."""

from collections.abc import AsyncIterator
from typing import Any, NoReturn

import harness
from strands import Agent, tool
from strands.models import Model
from strands.telemetry.metrics import EventLoopMetrics
from strands.types.content import Messages
from strands.types.streaming import StreamEvent


class Scripted(Model):
    def update_config(self, **model_config: Any) -> None:
        pass

    def get_config(self) -> dict[str, Any]:
        return {}

    def structured_output(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("the script has no typed answer")

    async def stream(self, messages: Messages, *args: Any, **kwargs: Any) -> AsyncIterator[StreamEvent]:
        result = messages[-1]["content"][0].get("toolResult")
        count = int(result["content"][0]["text"]) if result else 0
        answer = harness.answer_after(count)
        yield {"messageStart": {"role": "assistant"}}
        if answer:
            yield {"contentBlockDelta": {"delta": {"text": answer}}}
        else:
            yield {"contentBlockStart": {"start": {"toolUse": {"name": "add", "toolUseId": f"call_{count}"}}}}
            yield {"contentBlockDelta": {"delta": {"toolUse": {"input": harness.arguments(count)}}}}
        yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": "end_turn" if answer else "tool_use"}}


agent = Agent(
    model=Scripted(),
    system_prompt=harness.SYSTEM,
    tools=[tool(function) for function in harness.functions()],
    callback_handler=None,
)


async def run() -> str:
    # An agent keeps both from run to run, and building a new one would cost more.
    agent.messages, agent.event_loop_metrics = [], EventLoopMetrics()
    return str(await agent.invoke_async(harness.PROMPT)).strip()


harness.serve(run)
