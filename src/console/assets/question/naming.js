// Reading a bucket's name or an option's label as people type one.

const OPENING =
  /^((ok|okay|yes|um|uh|please) )*((its|thats|it is|this is) (an? )?|((put|file|move|add) (it |this |that )?|(it )?(goes|belongs) )?(in|into|to|under|as) )?(the )?/;
const CLOSING = /( (bucket|please|pls|thanks|i think|i guess))*$/;

/** @param {string} text */
const plainly = (text) =>
  text
    .toLowerCase()
    .replace(/['’]/g, "")
    .replace(/[^\p{L}\p{M}\p{N}]+/gu, " ")
    .trim();

/**
 * The one of `labels` that a text names, if it says nothing else.
 * @type {(text: string, labels: string[]) => string | undefined}
 */
export function labelNamed(text, labels) {
  const whole = plainly(text);
  const forms = [whole, whole.replace(OPENING, "").replace(CLOSING, "")].flatMap((form) => [
    form,
    `${form}s`,
  ]);
  const exact = labels.find((label) => label.toLowerCase() === text.trim().toLowerCase());
  const near = labels.filter((label) => whole && forms.includes(plainly(label)));
  return exact ?? (near.length === 1 ? near[0] : undefined);
}
