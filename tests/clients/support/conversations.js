// Seeded conversations: what a person does next, and any valid stream that an agent may send back.

const WORDS = ["pay ", "Al", "é", "e\u0301", "👩\u200d", "💻", "日本", '"', "\n", "\u2028", "\\"];
const LONG = "a sentence that is long enough to be stored only once. ".repeat(8);
const PHOTO = "QUJD".repeat(200);
/** Marks reasoning whose ids are made up by whoever translates it. */
export const THOUGHT = "thinking: ";

export class Conversation {
  #state;
  #count = 0;

  constructor(seed) {
    this.#state = Math.imul(seed + 1, 2654435761) >>> 0;
  }

  #below(limit) {
    this.#state = (Math.imul(this.#state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.#state / 2 ** 32) * limit);
  }

  #pick = (options) => options[this.#below(options.length)];
  #oneIn = (odds) => this.#below(odds) === 0;
  #some = (most, make) => Array.from({ length: this.#below(most + 1) }, make);
  #id = (kind) => `${kind}-${this.#count++}`;
  #words = () => (this.#oneIn(8) ? LONG : this.#pick(WORDS) + this.#pick(WORDS));
  #value = () => this.#pick([0, -1.5, false, null, "", LONG, [1, [2]], { a: { b: [] } }]);

  /** A change that a person makes to their client's messages. It is made to each client alike. */
  nextMove(held) {
    const users = held.flatMap(({ role }, at) => (role === "user" ? [at] : []));
    const image = { type: "image", source: { type: "data", value: PHOTO, mimeType: "image/png" } };
    const content = this.#oneIn(5) ? [{ type: "text", text: this.#words() }, image] : this.#words();
    const said = { id: this.#id("user"), role: "user", content };
    const at = this.#pick(users);
    switch (users.length ? this.#below(6) : -1) {
      case 0:
        return (messages) => messages.slice(0, users.at(-1) + 1);
      case 1: {
        // With a new id for the first message, nothing would show that it is an edit.
        const id = at === users[0] || this.#oneIn(2) ? held[at].id : said.id;
        return (messages) => [
          ...messages.slice(0, at),
          { ...said, id, content: `${id}: ${said.id}` },
        ];
      }
      default:
        return (messages) => [...messages, said];
    }
  }

  /** The events between a run's start and its end, for a client that holds these messages. */
  nextReply(held) {
    this.#held = held.filter(({ content }) => !`${content}`.startsWith(THOUGHT));
    // An id stays with the subagent that made it, so only the parent agent's are used again.
    const own = this.#held.filter(({ subagentRunId }) => !subagentRunId);
    this.#known = {
      text: own.filter(({ role }) => role === "assistant").map(({ id }) => id),
      activity: this.#held.filter(({ role }) => role === "activity").map(({ id }) => id),
      call: own.flatMap(({ toolCalls = [] }) => toolCalls.map(({ id }) => id)),
      result: this.#held.filter(({ role }) => role === "tool").map(({ id }) => id),
    };
    return this.#some(7, () => this.#pick(this.#makers)()).flat();
  }

  /** How a run ends: with a finish, an error, or an error after its finish. */
  nextEnd() {
    const finish = { type: "RUN_FINISHED" };
    const error = { type: "RUN_ERROR", message: "No", code: "theirs" };
    return this.#pick([
      [finish],
      [finish],
      [finish],
      [{ ...finish, outcome: { type: "later" } }],
      [error],
      [finish, error],
    ]);
  }

  #held = [];
  #known = {};

  /** A new id, or now and then one that was used before. */
  #idFor(kind) {
    const known = this.#known[kind];
    if (known.length && this.#oneIn(4)) return this.#pick(known);
    known.push(this.#id(kind));
    return known.at(-1);
  }

  #annotated(event) {
    return this.#oneIn(5)
      ? { ...event, metadata: { [this.#pick(["a", "b"])]: this.#value() } }
      : event;
  }

  #span(prefix, names, ids, start, delta = () => this.#words()) {
    const [first, middle, last] = names.map((name) => ({ type: prefix + name, ...ids }));
    const deltas = this.#some(3, () => ({ ...middle, delta: delta() }));
    return [{ ...first, ...start }, ...deltas, last].map((event) => this.#annotated(event));
  }

  #text = (messageId = this.#idFor("text"), more = {}) =>
    this.#span(
      "TEXT_MESSAGE_",
      ["START", "CONTENT", "END"],
      { messageId, ...more },
      this.#pick([{}, { role: "assistant", name: "Teller" }]),
    );

  #call = (toolCallId = this.#idFor("call"), more = {}) => {
    const parents = more.subagentRunId ? [] : [this.#idFor("text"), this.#held[0]?.id];
    const start = {
      toolCallName: this.#pick(["pay", "look"]),
      parentMessageId: this.#pick([undefined, ...parents]),
    };
    return this.#span(
      "TOOL_CALL_",
      ["START", "ARGS", "END"],
      { toolCallId, ...more },
      start,
      () => "7",
    );
  };

  #patch() {
    const path = () =>
      this.#pick(["/a", "/a/b", "/list/0", "/list/-", "/list", "/no/such", "/x~1y"]);
    const operations = [
      () => ({
        op: this.#pick(["add", "add", "replace", "test"]),
        path: path(),
        value: this.#value(),
      }),
      () => ({ op: "remove", path: this.#pick(["/a", "/list/0", "/no"]), later: true }),
      () => ({
        op: this.#pick(["copy", "move"]),
        from: this.#pick(["/a", "/list"]),
        path: "/x~1y",
      }),
      () => ({ op: "merge", path: "/a" }),
    ];
    return this.#some(3, () => this.#pick(operations)());
  }

  #snapshot() {
    const roles = this.#pick([["activity"], ["activity", "reasoning"], []]);
    const messages = this.#held
      .filter(({ role }) => !roles.includes(role) && !this.#oneIn(8))
      .map((message) =>
        message.role === "assistant" && this.#oneIn(6)
          ? { ...message, content: this.#words() }
          : message,
      );
    messages.splice(this.#below(messages.length + 1), 0, {
      id: this.#id("added"),
      role: "assistant",
      content: LONG,
    });
    const scope = { "@ag-ui/client": { authoritativeActivityTypes: this.#pick([null, ["plan"]]) } };
    return { type: "MESSAGES_SNAPSHOT", messages, ...(this.#oneIn(4) && { metadata: scope }) };
  }

  #makers = [
    () => this.#text(),
    () => this.#call(),
    () => this.#call(),
    () => {
      const [one, other] = [this.#text(this.#id("text")), this.#call(this.#id("call"))];
      return [one.shift(), other.shift(), ...one, ...other];
    },
    () => {
      const content = this.#pick([this.#words(), [{ type: "text", text: "found" }]]);
      const toolCallId = this.#pick(this.#known.call) ?? this.#id("unknown");
      return this.#annotated({
        type: "TOOL_CALL_RESULT",
        messageId: this.#idFor("result"),
        toolCallId,
        content,
      });
    },
    () => [
      { type: "TEXT_MESSAGE_CHUNK", messageId: this.#id("chunked"), delta: this.#words() },
      { type: "RAW", event: { photo: `data:image/png;base64,${PHOTO}` } },
      this.#annotated({ type: "TEXT_MESSAGE_CHUNK", delta: this.#words() }),
      { type: "TOOL_CALL_CHUNK", toolCallId: this.#id("chunked"), toolCallName: "pay", delta: "{" },
      { type: "TOOL_CALL_CHUNK", delta: "}" },
      { type: "CUSTOM", name: "done", value: this.#value() },
    ],
    () => {
      const messageId = this.#id("reasoning");
      const said = this.#span(
        "REASONING_MESSAGE_",
        ["START", "CONTENT", "END"],
        { messageId },
        { role: "reasoning" },
      );
      const entityId = this.#pick([messageId, ...this.#known.call, "unknown"]);
      const subtype = entityId === messageId ? "message" : "tool-call";
      const sealed = {
        type: "REASONING_ENCRYPTED_VALUE",
        subtype,
        entityId,
        encryptedValue: this.#id("sealed"),
      };
      return [
        { type: "REASONING_START", messageId },
        ...said,
        sealed,
        { type: "REASONING_END", messageId },
      ];
    },
    () =>
      ["START", "TEXT_MESSAGE_START", "TEXT_MESSAGE_CONTENT", "TEXT_MESSAGE_END", "END"].map(
        (name) => ({
          type: `THINKING_${name}`,
          ...(name.endsWith("CONTENT") && { delta: THOUGHT + this.#id("") }),
        }),
      ),
    () => {
      const about = {
        messageId: this.#idFor("activity"),
        activityType: this.#pick(["plan", "map"]),
      };
      const replace = this.#pick([undefined, false]);
      const snapshot = {
        type: "ACTIVITY_SNAPSHOT",
        ...about,
        content: { a: {}, list: [this.#value()] },
        replace,
      };
      const delta = { type: "ACTIVITY_DELTA", ...about, patch: this.#patch() };
      return this.#pick([[snapshot], [snapshot, delta], [delta]]).map((event) =>
        this.#annotated(event),
      );
    },
    () => ({ type: "STATE_SNAPSHOT", snapshot: { a: { b: this.#value() }, list: [1, 2] } }),
    () => ({ type: "STATE_DELTA", delta: this.#patch() }),
    () => this.#snapshot(),
    () => {
      const owner = { subagentRunId: this.#id("subagent") };
      const work = [...this.#text(this.#id("text"), owner), ...this.#call(this.#id("call"), owner)];
      return [
        { type: "SUBAGENT_STARTED", ...owner, name: "Clerk" },
        ...work,
        { type: "SUBAGENT_FINISHED", ...owner },
      ];
    },
    () => [
      { type: "STEP_STARTED", stepName: "think" },
      { type: "FROM_THE_FUTURE" },
      { type: "STEP_FINISHED", stepName: "think" },
    ],
    () => {
      const input = {
        threadId: "t",
        runId: "r",
        messages: [{ id: this.#id("system"), role: "system", content: "Be brief" }],
      };
      return [{ type: "RUN_FINISHED" }, { type: "RUN_STARTED", input }];
    },
  ];
}
