"""The shop assistant in Strands, which raises standard interrupts."""

from typing import Any

from ag_ui_strands import (
    StrandsAgent,
    StrandsAgentConfig,
    ToolBehavior,
    ToolCallContext,
    add_strands_fastapi_endpoint,
)
from fastapi import FastAPI
from strands import Agent, tool
from strands.models.openai import OpenAIModel

import shop
from serving import serve


@tool
def add_item(item: str) -> str:
    """Adds to the list."""
    return f"added {item}"


def list_with_item(call: ToolCallContext) -> dict[str, Any]:
    return {"items": [*call.input_data.state.get("items", []), call.tool_input["item"]]}


@tool
def pay(to: str) -> str:
    """Pays somebody, if the user agrees."""
    return shop.transfer(to)


assistant = Agent(
    model=OpenAIModel(model_id="scripted"),
    system_prompt=shop.INSTRUCTIONS,
    tools=[tool(shop.price), add_item, pay],
    callback_handler=None,
)
behaviors = {
    "add_item": ToolBehavior(state_from_args=list_with_item),
    "pay": ToolBehavior(interrupt_on_call=True),
}
agent = StrandsAgent(assistant, "shop", config=StrandsAgentConfig(tool_behaviors=behaviors))
app = FastAPI()
add_strands_fastapi_endpoint(app, agent, "/")

if __name__ == "__main__":
    serve(app)
