"""A LangGraph agent with its defaults, which says how many photos it has been shown."""

from ag_ui_langgraph import LangGraphAgent, add_langgraph_fastapi_endpoint
from fastapi import FastAPI
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from serving import serve


async def look(state: MessagesState) -> MessagesState:
    lists = [message.content for message in state["messages"] if isinstance(message.content, list)]
    photos = sum(part["type"] != "text" for parts in lists for part in parts)
    model = GenericFakeChatModel(messages=iter([AIMessage(f"Photos so far: {photos}")]))
    return {"messages": [await model.ainvoke(state["messages"])]}


graph = StateGraph(MessagesState).add_node(look).add_edge(START, "look")
agent = LangGraphAgent(name="photos", graph=graph.compile(checkpointer=MemorySaver()))
app = FastAPI()
add_langgraph_fastapi_endpoint(app, agent, "/")

if __name__ == "__main__":
    serve(app)
