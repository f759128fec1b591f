// Playing a recording. The browser's own controls need a length, which its own recordings do not state.

import { path, send, withQuery } from "../core/api.js";
import { playTime } from "../core/format.js";
import { action } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

/** The one that played last. Only its sound is held in memory. @type {HTMLAudioElement | undefined} */
let current;

/**
 * @param {number} seconds
 * @param {() => Promise<Blob>} load
 */
export function player(seconds, load) {
  const audio = h("audio");
  const toggle = h("button", { type: "button", class: "round", onclick: action(playOrPause) });
  const position = h("input", {
    type: "range",
    max: seconds,
    step: "any",
    value: 0,
    "aria-label": "Position",
  });
  const clock = h("span", { class: "elapsed" });

  async function playOrPause() {
    if (!audio.paused) return audio.pause();
    if (current !== audio) {
      const [from, sound] = [position.valueAsNumber, await load()];
      release();
      current = Object.assign(audio, { src: URL.createObjectURL(sound), currentTime: from });
    }
    await audio.play().catch((error) => {
      throw error.name === "NotSupportedError"
        ? new Error("This browser cannot play that recording.")
        : error;
    });
  }

  function draw() {
    const label = audio.paused ? "Play" : "Pause";
    if (toggle.ariaLabel !== label) fill(toggle, icon(audio.paused ? "play" : "pause"));
    toggle.ariaLabel = label;
    position.valueAsNumber = audio.ended ? 0 : audio.currentTime;
    clock.textContent = playTime(position.valueAsNumber || seconds);
  }

  position.addEventListener("input", () => (audio.currentTime = position.valueAsNumber));
  for (const type of ["play", "pause", "ended", "timeupdate"]) audio.addEventListener(type, draw);
  draw();
  return h(
    "div",
    { class: "player", role: "group", "aria-label": "Recording" },
    toggle,
    position,
    clock,
    audio,
  );
}

function release() {
  if (!current) return;
  current.pause();
  URL.revokeObjectURL(current.src);
}

/**
 * @param {string} itemId
 * @param {number} [answer] The place of a spoken answer, if it is not the capture itself.
 */
export async function fetchRecording(itemId, answer) {
  const address = withQuery(path`/api/inbox/${itemId}/audio`, { answer: answer?.toString() });
  return (await send("GET", address)).blob();
}
