"""The script, through Pydantic AI."""

import harness
from pydantic_ai import Agent, ModelMessage, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import AgentInfo, FunctionModel
from pydantic_ai.usage import RequestUsage


async def scripted(messages: list[ModelMessage], _: AgentInfo) -> ModelResponse:
    last = messages[-1].parts[-1]
    count = int(last.model_response_str()) if isinstance(last, ToolReturnPart) else 0
    answer = harness.answer_after(count)
    part = TextPart(answer) if answer else ToolCallPart("add", harness.arguments(count), f"call_{count}")
    # Without a usage, FunctionModel would count the tokens of the whole history.
    return ModelResponse(parts=[part], usage=RequestUsage(input_tokens=1, output_tokens=1))


agent = Agent(FunctionModel(scripted), instructions=harness.SYSTEM, tools=harness.functions())


async def run() -> str:
    return (await agent.run(harness.PROMPT)).output


harness.serve(run)
