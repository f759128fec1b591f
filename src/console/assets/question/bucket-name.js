// Reading a bucket's name as people type one.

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
 * The bucket that a text names, if it says nothing else.
 * @type {(text: string, buckets: string[]) => string | undefined}
 */
export function bucketNamed(text, buckets) {
  const whole = plainly(text);
  const forms = [whole, whole.replace(OPENING, "").replace(CLOSING, "")].flatMap((form) => [
    form,
    `${form}s`,
  ]);
  return buckets.find((bucket) => whole && forms.includes(plainly(bucket)));
}
