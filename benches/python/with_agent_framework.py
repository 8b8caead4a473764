"""The script, through Microsoft's Agent Framework."""

from collections.abc import Sequence
from typing import Any

import harness
from agent_framework import (
    Agent,
    BaseChatClient,
    ChatResponse,
    Content,
    FunctionInvocationLayer,
    Message,
    tool,
)


class Scripted(FunctionInvocationLayer[Any], BaseChatClient[Any]):
    async def _inner_get_response(self, *, messages: Sequence[Message], **kwargs: Any) -> ChatResponse:
        count = int(messages[-1].contents[0].result or 0)
        answer = harness.answer_after(count)
        said = answer or Content.from_function_call(
            f"call_{count}", "add", arguments=harness.arguments(count)
        )
        return ChatResponse(messages=[Message(role="assistant", contents=[said])])


agent = Agent(
    Scripted(), instructions=harness.SYSTEM, tools=[tool(function) for function in harness.functions()]
)


async def run() -> str:
    return (await agent.run(harness.PROMPT)).text


harness.serve(run)
