// Days as this device's calendar has them, written `YYYY-MM-DD` so that they sort as text.

/** @import {Due} from "./types.js" */

export const timeZone = () => Intl.DateTimeFormat().resolvedOptions().timeZone;

/**
 * The time on this device's clock, as `YYYY-MM-DDTHH:MM`.
 * @param {Date} time
 */
export const onTheClock = (time) =>
  new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);

/** @param {number} days From today. */
export function dayIn(days) {
  const now = new Date();
  return onTheClock(new Date(now.getFullYear(), now.getMonth(), now.getDate() + days, 12)).slice(
    0,
    10,
  );
}

/**
 * An instant may fall on another day here than where it was set.
 * @param {Due} due
 */
export const dayOf = ({ date, datetime }) =>
  datetime ? onTheClock(new Date(datetime)).slice(0, 10) : date;

/** @param {Due} due */
export const isOverdue = (due) => dayOf(due) < dayIn(0);

/** @param {string} day */
export function dayName(day) {
  const near = ["Yesterday", "Today", "Tomorrow"].find((_, i) => dayIn(i - 1) === day);
  const year = day.slice(0, 4) === dayIn(0).slice(0, 4) ? undefined : "numeric";
  const noon = new Date(`${day}T12:00`);
  return (
    near ??
    noon.toLocaleDateString(undefined, { weekday: "short", day: "numeric", month: "short", year })
  );
}

/** @param {Due} due */
export function dueName(due) {
  const time =
    due.datetime && new Date(due.datetime).toLocaleTimeString(undefined, { timeStyle: "short" });
  return [dayName(dayOf(due)), time].filter(Boolean).join(", ");
}
