"""The shop assistant in LangGraph: its defaults at /, and standard interrupts at /standard."""

from typing import Annotated, Any

from ag_ui_langgraph import LangGraphAgent, add_langgraph_fastapi_endpoint
from fastapi import FastAPI
from langchain_core.messages import SystemMessage, ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode
from langgraph.types import Command, interrupt

import shop
from serving import serve


class State(MessagesState):
    items: list[str]
    tools: list[dict[str, Any]]


@tool
def add_item(
    item: str,
    state: Annotated[dict[str, Any], InjectedState],
    call_id: Annotated[str, InjectedToolCallId],
) -> Command:
    """Adds to the list, and returns all of it."""
    items = [*state.get("items", []), item]
    result = ToolMessage(", ".join(items), tool_call_id=call_id, id=f"{call_id}-result")
    return Command(update={"items": items, "messages": [result]})


@tool
def pay(to: str) -> str:
    """Pays somebody, if the user agrees."""
    answer = interrupt({"message": f"Pay {to}?"})
    return shop.transfer(to) if answer == {"approved": True} else f"did not pay {to}"


TOOLS = [tool(shop.price), add_item, pay]


async def think(state: State) -> dict[str, Any]:
    model = ChatOpenAI(model="scripted").bind_tools([*TOOLS, *state.get("tools", [])])
    reply = await model.ainvoke([SystemMessage(shop.INSTRUCTIONS), *state["messages"]])
    return {"messages": [reply]}


def route(state: State) -> str:
    """The client carries out its own tools."""
    called = {call["name"] for call in state["messages"][-1].tool_calls}
    return "act" if called & {own.name for own in TOOLS} else END


graph = StateGraph(State).add_node(think).add_node("act", ToolNode(TOOLS))
graph.add_edge(START, "think").add_conditional_edges("think", route).add_edge("act", "think")
app = FastAPI()
for path, options in [("/", {}), ("/standard", {"emit_interrupt_outcome": True})]:
    agent = LangGraphAgent(name="shop", graph=graph.compile(MemorySaver()), **options)
    add_langgraph_fastapi_endpoint(app, agent, path)

if __name__ == "__main__":
    serve(app)
