// What has been typed and not yet sent. It outlasts a reload, and tabs share it.

import { changedElsewhere, forget, namesFrom, recall, remember } from "./storage.js";
import { Topic } from "./topic.js";

const FOLDER = "draft.";
/** The draft of a thread that has not begun. */
export const NEW_THREAD = "new";

export const drafts = {
  /** Told a draft's name when something other than its own field has changed it. @type {Topic<string>} */
  changed: new Topic(),

  /** @param {string} name */
  read: (name) => recall(FOLDER + name),

  /**
   * @param {string} name
   * @param {unknown} value An empty one is dropped.
   */
  write: (name, value) => (value ? remember(FOLDER + name, value) : forget(FOLDER + name)),

  /** @param {string} name */
  drop: (name) => forget(FOLDER + name),

  /** @type {(name: string, text: string) => void} */
  append(name, text) {
    drafts.write(name, [drafts.read(name), text].filter(Boolean).join("\n\n"));
    drafts.changed.tell(name);
  },

  /** @param {string} start */
  namesFrom: (start) => namesFrom(FOLDER + start).map((name) => name.slice(FOLDER.length)),
};

changedElsewhere.listen(
  (name) => name.startsWith(FOLDER) && drafts.changed.tell(name.slice(FOLDER.length)),
);
