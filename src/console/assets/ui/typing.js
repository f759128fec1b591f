// Keeping what is typed in a form's fields, until it is sent or given up.

import { drafts } from "../core/drafts.js";

/**
 * Fills the fields from their draft, and keeps it as they are edited.
 * @param {string} name
 * @param {Record<string, HTMLInputElement | HTMLTextAreaElement>} fields
 */
export function keepTyping(name, fields) {
  for (const [key, field] of Object.entries(fields)) {
    field.value = drafts.read(name)?.[key] ?? field.value;
    field.addEventListener("input", () =>
      drafts.write(name, { ...drafts.read(name), [key]: field.value }),
    );
  }
}
