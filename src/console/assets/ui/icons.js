// Line icons on a 20 by 20 grid.

const RING = "M2.75 10a7.25 7.25 0 1 0 14.5 0a7.25 7.25 0 1 0-14.5 0";

const PATHS = {
  alert: `${RING}M10 6.3v4.4M10 13.6v.1`,
  back: "M12 4.5 6.5 10l5.5 5.5",
  book: "M10 5.5C8.5 4.2 6 3.8 3 4v11c3-.2 5.5.2 7 1.5 1.5-1.3 4-1.7 7-1.5V4c-3-.2-5.5.2-7 1.5v11",
  bell: "M10 3a4.5 4.5 0 0 0-4.5 4.5v3L4 14h12l-1.5-3.5v-3A4.5 4.5 0 0 0 10 3zM8.3 16.5a2 2 0 0 0 3.4 0",
  calendar:
    "M5 4.5h10A1.5 1.5 0 0 1 16.5 6v9a1.5 1.5 0 0 1-1.5 1.5H5A1.5 1.5 0 0 1 3.5 15V6A1.5 1.5 0 0 1 5 4.5zM3.5 8.5h13M7 2.8v3m6-3v3",
  chat: "M5.5 3.5h9a2.5 2.5 0 0 1 2.5 2.5v5.5a2.5 2.5 0 0 1-2.5 2.5H9.5L6 17v-3h-.5A2.5 2.5 0 0 1 3 11.5V6a2.5 2.5 0 0 1 2.5-2.5z",
  check: "m4.5 10.5 3.7 3.7 7.3-8.2",
  chevron: "m8 5 5 5-5 5",
  clock: `${RING}M10 6v4.2l2.7 1.7`,
  close: "m5.5 5.5 9 9m0-9-9 9",
  done: `${RING}m4.2 .3 2.2 2.2 3.9-4.6`,
  download: "M10 3v9.5m-3.8-3.6L10 12.7l3.8-3.8M4 16.5h12",
  edit: "m3.5 16.5.8-3.6 9-9a1.5 1.5 0 0 1 2.1 0l.7.7a1.5 1.5 0 0 1 0 2.1l-9 9zM12 5.3 14.7 8",
  file: "M11.5 2.8H6.5a2 2 0 0 0-2 2v10.4a2 2 0 0 0 2 2h7a2 2 0 0 0 2-2V6.8zv4h4M7.5 10.7h5m-5 3h3",
  handoff: "M3.5 4.5v3a4 4 0 0 0 4 4h9m-4-4 4 4-4 4",
  inbox:
    "M3 11l2-6a1.5 1.5 0 0 1 1.4-1h7.2a1.5 1.5 0 0 1 1.4 1l2 6v3.5a1.5 1.5 0 0 1-1.5 1.5h-11A1.5 1.5 0 0 1 3 14.5zh4l1 2h4l1-2h4",
  join: "M3 5h2.5c3.5 0 2.5 5 6 5H17M3 15h2.5c3.5 0 2.5-5 6-5m2.5-3 3 3-3 3",
  microphone:
    "M7.5 5a2.5 2.5 0 0 1 5 0v4.5a2.5 2.5 0 0 1-5 0zM4.8 9.5a5.2 5.2 0 0 0 10.4 0M10 14.7v2.8",
  offline:
    "M2.5 8a11 11 0 0 1 3-2m3.5-1a11 11 0 0 1 8.5 3M5.5 11.3a7 7 0 0 1 3-1.7m5 .9 1 .8M10 15v.1M3.5 3.5l13 13",
  panel:
    "M7.5 6a2.5 2.5 0 1 0 5 0a2.5 2.5 0 1 0-5 0M5.5 16.5v-1a4.5 4.5 0 0 1 9 0v1M4.3 6.5a1.8 1.8 0 0 0 0 3.4M2 15c0-1.2.4-2 1.2-2.7M15.7 6.5a1.8 1.8 0 0 1 0 3.4M18 15c0-1.2-.4-2-1.2-2.7",
  pause: "M6.5 5h1.5v10H6.5zM12 5h1.5v10H12z",
  play: "M7 4.8v10.4l8.3-5.2z",
  plug: "M7.5 2.5v4m5-4v4M5 6.5h10V9a5 5 0 0 1-10 0zM10 14v3.5",
  plus: "M10 4.5v11M4.5 10h11",
  question: `${RING}M7.9 8.2a2.1 2.1 0 1 1 3.2 1.8c-.7.4-1.1.8-1.1 1.5M10 13.9v.1`,
  ring: RING,
  runs: "M2.5 10.5h3l2.5-6.5 4 12 2.5-5.5h3",
  search: "M3.5 9a5.5 5.5 0 1 0 11 0a5.5 5.5 0 1 0-11 0M13 13l3.8 3.8",
  send: "M10 16V4.5M5 9.3l5-5 5 5",
  settings:
    "M3 6.5h7.5m4 0H17M3 13.5h2.5m4 0H17M10.5 6.5a2 2 0 1 0 4 0a2 2 0 1 0-4 0M5.5 13.5a2 2 0 1 0 4 0a2 2 0 1 0-4 0",
  skipped: `${RING}M7 10h6`,
  spark:
    "M9 4c.5 4 2.5 6 6.5 6.5-4 .5-6 2.5-6.5 6.5-.5-4-2.5-6-6.5-6.5C6.5 10 8.5 8 9 4zM15.5 2.5v4m-2-2h4",
  stop: "M6.5 6.5h7v7h-7z",
  sun: "M6.7 10a3.3 3.3 0 1 0 6.6 0a3.3 3.3 0 1 0-6.6 0M10 2.5V4m0 12v1.5M2.5 10H4m12 0h1.5M4.7 4.7l1 1m8.6 8.6 1 1m0-10.6-1 1m-8.6 8.6-1 1",
  tag: "M3 4.5A1.5 1.5 0 0 1 4.5 3h5l7 7a1.5 1.5 0 0 1 0 2.1l-4.4 4.4a1.5 1.5 0 0 1-2.1 0l-7-7zM7 7v.1",
  tool: "m7 6-4 4 4 4m6-8 4 4-4 4",
  trash:
    "M3.5 5.5h13M8 5.5V3.3h4v2.2M5 5.5l.7 10a1.5 1.5 0 0 0 1.5 1.3h5.6a1.5 1.5 0 0 0 1.5-1.3l.7-10",
  undo: "M7.5 4 4 7.5 7.5 11M4 7.5h7.5a4.25 4.25 0 0 1 0 8.5H8",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("viewBox", "0 0 20 20");
  svg.setAttribute("class", `icon icon-${name}`);
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", PATHS[name]);
  return svg;
}

/** @type {Map<string, IconName>} */
const AGENT_ICONS = new Map([
  ["capture", "inbox"],
  ["brainstorm", "spark"],
  ["panel", "panel"],
]);

/** @param {string} agent */
export const agentIcon = (agent) => icon(AGENT_ICONS.get(agent) ?? "plug");
