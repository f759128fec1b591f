"""The shop assistant in Google's ADK, with its defaults."""

from ag_ui_adk import ADKAgent, AGUIToolset, add_adk_fastapi_endpoint
from fastapi import FastAPI
from google.adk.agents import LlmAgent
from google.adk.integrations.openai import OpenAILlm
from google.adk.tools import FunctionTool, ToolContext

import shop
from serving import serve


def add_item(item: str, tool_context: ToolContext) -> str:
    """Adds to the list, and returns all of it."""
    tool_context.state["items"] = [*tool_context.state.get("items", []), item]
    return ", ".join(tool_context.state["items"])


def pay(to: str) -> str:
    """Pays somebody, if the user agrees."""
    return shop.transfer(to)


assistant = LlmAgent(
    name="shop",
    model=OpenAILlm(model="scripted"),
    instruction=shop.INSTRUCTIONS,
    tools=[shop.price, add_item, FunctionTool(pay, require_confirmation=True), AGUIToolset()],
)
app = FastAPI()
add_adk_fastapi_endpoint(app, ADKAgent(assistant, app_name="shop"), "/")

if __name__ == "__main__":
    serve(app)
