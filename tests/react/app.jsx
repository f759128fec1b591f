// An app as CopilotKit's users write one. It knows nothing of the gateway but its address and a key.

import {
  CopilotChat,
  CopilotKitProvider,
  useConfigureSuggestions,
  useHumanInTheLoop,
  useInterrupt,
  useThreads,
} from "@copilotkit/react-core/v2";
import "@copilotkit/react-core/v2/styles.css";
import { createRoot } from "react-dom/client";
import { z } from "zod";

const query = new URLSearchParams(location.search);
const headers = { Authorization: `Bearer ${query.get("key")}` };

function Threads() {
  const { threads, isLoading, renameThread, archiveThread, deleteThread } = useThreads({
    agentId: "default",
  });
  if (isLoading) return null;
  return (
    <ul aria-label="Threads">
      {threads.map(({ id, name }) => (
        <li key={id}>
          <span>{name}</span>
          <button onClick={() => renameThread(id, `${name}, renamed`)}>Rename</button>
          <button onClick={() => archiveThread(id)}>Archive</button>
          <button onClick={() => deleteThread(id)}>Delete</button>
        </li>
      ))}
    </ul>
  );
}

function Chat() {
  useInterrupt({
    // LangGraph's own event has JSON as text, and a standard interrupt is an object.
    render: ({ event: { value }, interrupt, resolve }) => (
      <button onClick={() => resolve({ approved: true })}>
        {interrupt ? `Interrupt: ${interrupt.message}` : `Event: ${JSON.parse(value).message}`}
      </button>
    ),
  });
  useHumanInTheLoop({
    name: "pick_colour",
    description: "Has the user pick a colour.",
    parameters: z.object({ question: z.string() }),
    render: ({ args, respond }) =>
      respond ? <button onClick={() => respond("red")}>{args.question}</button> : null,
  });
  useConfigureSuggestions(query.has("suggest") ? { instructions: "Suggest an item." } : null);
  return <CopilotChat threadId={query.get("thread")} />;
}

createRoot(document.querySelector("main")).render(
  <CopilotKitProvider
    runtimeUrl={`${query.get("gateway")}/api`}
    headers={headers}
    credentials="include"
    enableInspector={false}
  >
    <Threads />
    <Chat />
  </CopilotKitProvider>,
);
