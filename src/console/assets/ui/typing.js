// Keeping what is typed in a form's fields, until it is sent or given up.

import { drafts } from "../core/drafts.js";

/**
 * Fills the fields from their draft, and keeps it as they are edited here or in another tab.
 * @param {string} name
 * @param {Record<string, HTMLInputElement | HTMLTextAreaElement>} fields
 * @param {AbortSignal} signal
 */
export function keepTyping(name, fields, signal) {
  for (const [key, field] of Object.entries(fields)) {
    const restore = () => (field.value = drafts.read(name)?.[key] ?? field.value);
    restore();
    drafts.changed.listen((changed) => changed === name && restore(), signal);
    field.addEventListener("input", () =>
      drafts.write(name, { ...drafts.read(name), [key]: field.value }),
    );
  }
}
