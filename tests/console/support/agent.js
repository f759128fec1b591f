// A remote AG-UI agent whose events a test writes one by one.

import { EventEmitter, on, once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

export async function remoteAgent(t, name = "research") {
  const arrivals = new EventEmitter();
  const [runs, refusals] = [on(arrivals, "run"), []];
  const server = createServer(async (request, response) => {
    const input = await json(request);
    if (refusals.length > 0) return response.writeHead(refusals.shift()).end();
    arrivals.emit("run", new Run(input, response));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}/`;
  return {
    config: `agents = { ${name} = { url = "${url}", description = "Looks things up" } }`,
    /** Answers the next request with this HTTP status. */
    refuseNext: (status) => refusals.push(status),
    /** Resolves with the next run that the gateway asks for. */
    next: async () => (await runs.next()).value[0],
  };
}

class Run {
  #response;

  constructor(input, response) {
    this.input = input;
    this.closed = once(response, "close");
    this.#response = response.writeHead(200, { "Content-Type": "text/event-stream" });
    this.send("RUN_STARTED", { threadId: input.threadId, runId: input.runId });
  }

  send(type, fields) {
    this.#response.write(`data: ${JSON.stringify({ type, ...fields })}\n\n`);
    return this;
  }

  /** Adds to the run's one text message. */
  write(delta) {
    return this.send("TEXT_MESSAGE_CHUNK", { messageId: `${this.input.runId}-text`, delta });
  }

  call(toolCallName, values, content) {
    const toolCallId = `${this.input.runId}-${toolCallName}`;
    this.send("TOOL_CALL_CHUNK", { toolCallId, toolCallName, delta: JSON.stringify(values) });
    return this.send("TOOL_CALL_RESULT", {
      messageId: `${toolCallId}-result`,
      toolCallId,
      content,
    });
  }

  finish(outcome) {
    this.send("RUN_FINISHED", { threadId: this.input.threadId, runId: this.input.runId, outcome });
    this.#response.end();
  }

  ask(interrupt) {
    this.finish({
      type: "interrupt",
      interrupts: [{ id: this.input.runId, reason: "input_required", ...interrupt }],
    });
  }
}
