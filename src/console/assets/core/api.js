// Requests to the gateway, and what they reveal about the key and the connection.

import { recall } from "./storage.js";
import { Topic } from "./topic.js";

/**
 * @typedef {object} Options
 * @property {unknown} [body] Sent as JSON, unless it is a form.
 * @property {Record<string, string>} [headers]
 * @property {AbortSignal} [signal]
 * @property {boolean} [keepalive] Lets a small request outlast the page.
 */

/** A gateway that has said nothing for this long is shown as away, though the request waits on. */
const SILENT_MS = 6000;
const REPLY_MS = 30_000;
const UPLOAD_MS = 10 * 60_000;
export const TRANSIENT_CODES = ["store_unavailable", "shutting_down", "run_moved"];
const BUSY_CODES = ["unreachable", "overloaded", "auth_unavailable"];

export const connection = {
  /**
   * This tab's own copy, so that it never sends its user's words with the next user's key. It is
   * empty for a gateway that has no keys.
   * @type {string | undefined}
   */
  key: recall("key"),
  isUp: true,
  changed: new Topic(),
  refused: new Topic(),
};
let replies = 0;

export class ApiError extends Error {
  /**
   * @param {number} status Zero if nothing answered.
   * @param {string} code
   * @param {string} message
   */
  constructor(status, code, message) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/**
 * Whether the same request may well work later.
 * @param {unknown} error
 */
export function isTransient(error) {
  if (!(error instanceof ApiError)) return false;
  return (
    [...BUSY_CODES, ...TRANSIENT_CODES].includes(error.code) || [408, 429].includes(error.status)
  );
}

/** @param {unknown} error */
export const isMissing = (error) => error instanceof ApiError && [404, 410].includes(error.status);

/** @param {string} what Something that the feed says is deleted. */
export const gone = (what) => new ApiError(410, "deleted", `This ${what} has been deleted.`);

/** @param {unknown} error */
export const codeOf = (error) => (error instanceof ApiError ? error.code : undefined);

/** @param {unknown} error */
export const explain = (error) => (error instanceof Error ? error.message : String(error));

/**
 * A template tag that escapes each value as one segment of a path.
 * @param {TemplateStringsArray} parts
 * @param {string[]} values
 */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/**
 * @param {string} address
 * @param {Record<string, string | number | null | undefined>} values Empty ones are left out.
 */
export function withQuery(address, values) {
  const pairs = Object.entries(values).flatMap(([name, value]) =>
    value ? [[name, `${value}`]] : [],
  );
  return pairs.length > 0 ? `${address}?${new URLSearchParams(pairs)}` : address;
}

/** `randomUUID` is missing on plain HTTP beyond localhost. */
export function newId() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * Resolves with a successful response, and throws an `ApiError` for any other.
 * @param {string} method
 * @param {string} address
 * @param {Options} [options]
 */
export async function send(method, address, { body, headers, signal, keepalive } = {}) {
  const [{ key }, repliesBefore, isUpload] = [connection, replies, body instanceof FormData];
  const patience = new AbortController();
  const timers = [
    setTimeout(() => patience.abort(), isUpload ? UPLOAD_MS : REPLY_MS),
    setTimeout(() => isUpload || replies > repliesBefore || setConnection(false), SILENT_MS),
  ];
  const response = await fetch(address, {
    method,
    keepalive,
    body: body instanceof FormData ? body : JSON.stringify(body),
    // The browser's cache would keep one user's replies for the next.
    cache: "no-store",
    signal: AbortSignal.any(signal ? [signal, patience.signal] : [patience.signal]),
    headers: {
      ...(key && { Authorization: `Bearer ${key}` }),
      ...(body !== undefined && !isUpload && { "Content-Type": "application/json" }),
      ...headers,
    },
  }).catch(() => undefined);
  timers.forEach(clearTimeout);
  signal?.throwIfAborted();

  const problem = response?.ok ? undefined : await response?.json().catch(() => undefined);
  // A 5xx that is not in the gateway's words is a proxy that cannot reach it.
  if (!response || (response.status >= 500 && !problem?.code)) {
    setConnection(false);
    throw unreachable();
  }
  replies += 1;
  setConnection(true);
  if (response.ok) return response;
  if (response.status === 401 && !headers?.Authorization) connection.refused.tell();
  const detail = problem?.detail ?? `The gateway answered with status ${response.status}.`;
  throw new ApiError(response.status, problem?.code ?? "unknown", detail);
}

/**
 * @param {string} method
 * @param {string} address
 * @param {Options} [options]
 * @returns {Promise<any>}
 */
export async function request(method, address, options) {
  const response = await send(method, address, options);
  return response.status === 204 ? undefined : bodyOf(response);
}

/**
 * A reply that breaks off is as good as none.
 * @type {(response: Response) => Promise<any>}
 */
export const bodyOf = (response) => response.json().catch(() => Promise.reject(unreachable()));

const unreachable = () => new ApiError(0, "unreachable", "The gateway cannot be reached.");

/** @type {(address: string, signal?: AbortSignal) => Promise<any>} */
export const get = (address, signal) => request("GET", address, { signal });

/** @param {boolean} isUp */
function setConnection(isUp) {
  if (connection.isUp === isUp) return;
  connection.isUp = isUp;
  connection.changed.tell();
}
