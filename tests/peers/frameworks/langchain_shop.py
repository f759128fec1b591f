"""The shop assistant in LangChain, whose middleware has each payment approved."""

from ag_ui_langgraph import LangGraphAgent, add_langgraph_fastapi_endpoint
from fastapi import FastAPI
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import MemorySaver

import shop
from serving import serve


def pay(to: str) -> str:
    """Pays somebody."""
    return shop.transfer(to)


graph = create_agent(
    ChatOpenAI(model="scripted"),
    [pay],
    middleware=[HumanInTheLoopMiddleware({"pay": True})],
    checkpointer=MemorySaver(),
)
app = FastAPI()
add_langgraph_fastapi_endpoint(app, LangGraphAgent(name="shop", graph=graph), "/")

if __name__ == "__main__":
    serve(app)
