// The bar over every screen that says what has not been sent, and the list that it opens.

import { connection } from "../core/api.js";
import { count } from "../core/format.js";
import { coalesced } from "../core/timing.js";
import { button } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { fill, h, reconcile } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { toast } from "../ui/toast.js";
import { outbox } from "./outbox.js";
import { unsentRow } from "./unsent.js";

/** @param {AbortSignal} signal */
export function outboxNotice(signal) {
  const element = h("div", { class: "notice", role: "status" });
  let drawn = "";

  function draw() {
    const letters = outbox.letters();
    const refused = letters.filter(({ refusal }) => refusal).length;
    const waiting = letters.length - refused;
    const promise =
      waiting > 0 ? `${count(waiting, "message")} will be sent` : "Messages and answers are sent";
    const text = [
      !connection.isUp && `Offline. ${promise} when the gateway is back.`,
      refused > 0 && `${count(refused, "message")} could not be sent.`,
    ]
      .filter(Boolean)
      .join(" ");
    if (drawn === (drawn = text)) return;
    const review = letters.length > 0 && button("Review", openOutbox, { kind: "small" });
    fill(
      element,
      text ? [icon(connection.isUp ? "alert" : "offline"), h("span", {}, text), review] : [],
    );
  }

  connection.changed.listen(draw, signal);
  outbox.changed.listen(coalesced(draw, signal), signal);
  outbox.tooLate.listen(
    () => toast("That had already arrived, so it could not be taken back."),
    signal,
  );
  draw();
  return element;
}

function openOutbox() {
  openDialog("Not sent yet", ({ close, signal }) => {
    const list = h("div", { class: "letters" });
    const rows = () => outbox.letters().map((letter) => unsentRow(letter, letter.asked));
    const draw = () => (rows().length > 0 ? reconcile(list, rows()) : close());
    for (const topic of [outbox.changed, connection.changed]) topic.listen(draw, signal);
    reconcile(list, rows());
    return [list];
  });
}
