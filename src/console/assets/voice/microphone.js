// The button that records a capture: hold it and let go, or tap it twice.

import { explain } from "../core/api.js";
import { playTime } from "../core/format.js";
import { every } from "../core/timing.js";
import { iconButton } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { isSecondTap } from "../ui/taps.js";
import { announce, toast } from "../ui/toast.js";
import { startRecording } from "./recorder.js";

/** A press that is shorter than this is a tap, which leaves it recording. */
const TAP_SECONDS = 0.6;
/** Just under what the gateway takes by default. */
const LONGEST_SECONDS = 595;

/**
 * @param {object} options
 * @param {string} options.threadId
 * @param {() => void} options.onSent
 * @param {boolean} [options.opensThread]
 * @param {AbortSignal} signal
 */
export function microphone({ threadId, onSent, opensThread = false }, signal) {
  /** @type {Awaited<ReturnType<typeof startRecording>> | undefined} */
  let recording;
  let [isOpening, isHolding, isCancelled] = [false, false, false];
  const [clock, hint] = [h("span", { class: "elapsed" }), h("small")];
  const button = h("button", { type: "button", class: "round microphone" });
  const status = h(
    "div",
    { class: "recording" },
    iconButton("trash", "Discard the recording", cancel),
    h("span", { class: "pulse" }),
    clock,
    hint,
  );

  async function begin() {
    if (isOpening) return;
    [isOpening, isCancelled] = [true, false];
    try {
      recording = await startRecording(threadId, opensThread);
    } catch (error) {
      return toast(explain(error));
    } finally {
      isOpening = false;
    }
    if (signal.aborted) recording.cancel();
    announce("Recording");
    draw();
    const { ended, sendAfterAll } = recording;
    const isSent = await ended;
    recording = undefined;
    draw();
    if (signal.aborted) return;
    if (isSent) onSent();
    else if (isCancelled) toast("Recording discarded", () => sendAfterAll().then(onSent));
    else toast("That was too short. Hold the button, or tap it once to start and once to send.");
  }

  function cancel() {
    isCancelled = true;
    recording?.cancel();
  }

  function draw() {
    status.hidden = !recording;
    button.ariaLabel = recording ? "Send the recording" : "Record";
    button.toggleAttribute("data-recording", Boolean(recording));
    fill(button, icon(recording ? "send" : "microphone"));
    tick();
  }

  function tick() {
    if (!recording) return;
    clock.textContent = playTime(Math.floor(recording.seconds()));
    hint.textContent = isHolding ? "Let go to send" : "Recording";
    if (recording.seconds() >= LONGEST_SECONDS) recording.finish();
  }

  button.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || recording || isSecondTap(event)) return;
    isHolding = true;
    button.setPointerCapture(event.pointerId);
    begin();
  });
  button.addEventListener("pointerup", ({ clientX, clientY }) => {
    const wasTap = isHolding && (recording?.seconds() ?? 0) < TAP_SECONDS;
    // A finger that slides off leaves it recording too, so that it can be discarded.
    const isOnButton = button.contains(document.elementFromPoint(clientX, clientY));
    isHolding = false;
    if (!wasTap && isOnButton) recording?.finish();
  });
  button.addEventListener("pointercancel", () => (isHolding = false));
  button.addEventListener("contextmenu", (event) => event.preventDefault());
  // A keyboard or a screen reader clicks with no pointer.
  button.addEventListener(
    "click",
    ({ detail }) => detail === 0 && (recording ? recording.finish() : begin()),
  );
  every(250, tick, signal);
  // A phone takes the microphone from a hidden page, and may then close it.
  document.addEventListener("visibilitychange", () => document.hidden && recording?.finish(), {
    signal,
  });
  signal.addEventListener("abort", () => recording?.finish());

  draw();
  return { button, status };
}
