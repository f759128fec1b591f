"""A capture as an Agent Framework handoff workflow: handoff_workflow.py PORT MODEL_URL."""

import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Literal

import uvicorn
from agent_framework import (
    Agent,
    FunctionInvocationContext,
    MiddlewareTermination,
    Workflow,
    function_middleware,
    tool,
)
from agent_framework.openai import OpenAIChatCompletionClient
from agent_framework.orchestrations import HandoffBuilder
from agent_framework_ag_ui import AgentFrameworkWorkflow, add_agent_framework_fastapi_endpoint
from fastapi import FastAPI

SOURCE = Path(__file__).parents[2] / "src"
ROUTING = (SOURCE / "agents/capture/prompts/orchestrator.md").read_text()
FILING = (SOURCE / "classify/prompts/classifier.md").read_text()


@tool
async def classify_and_file(
    bucket: Literal["People", "Projects", "Ideas", "Admin"],
    confidence: float,
    title: str,
    scores: dict[str, float] | None = None,
) -> str:
    """File the note in a bucket."""
    return f"Filed {title} → {bucket} ({confidence:.2f})"


@tool
async def mark_as_junk() -> str:
    """Keep the note without filing it."""
    return "Kept as junk"


def handoff(model: OpenAIChatCompletionClient) -> Workflow:
    """Build one thread's workflow. A shared one would mix the conversations."""
    is_filed = False

    @function_middleware
    async def stop_once_filed(
        context: FunctionInvocationContext, call_next: Callable[[], Awaitable[None]]
    ) -> None:
        """Save the third model call, which would only phrase a confirmation."""
        nonlocal is_filed
        await call_next()
        is_filed = True
        raise MiddlewareTermination(result=context.result)

    orchestrator = Agent(
        model,
        ROUTING,
        name="orchestrator",
        require_per_service_call_history_persistence=True,
    )
    classifier = Agent(
        model,
        FILING,
        name="classifier",
        tools=[classify_and_file, mark_as_junk],
        middleware=[stop_once_filed],
        require_per_service_call_history_persistence=True,
    )
    return (
        HandoffBuilder(
            participants=[orchestrator, classifier],
            termination_condition=lambda _: is_filed,
        )
        .with_start_agent(orchestrator)
        .add_handoff(orchestrator, [classifier])
        .build()
    )


def main() -> None:
    port, model_url = sys.argv[1:]
    model = OpenAIChatCompletionClient("scripted", base_url=model_url, api_key="none")
    app = FastAPI()
    workflow = AgentFrameworkWorkflow(workflow_factory=lambda _: handoff(model))
    add_agent_framework_fastapi_endpoint(app, workflow, "/api/ag-ui", single_user=True)
    # Connections sit idle while the gateway is measured.
    uvicorn.run(app, host="127.0.0.1", port=int(port), log_level="error", timeout_keep_alive=600)


if __name__ == "__main__":
    main()
