// Building elements. A string only ever becomes a text node, so no content can turn into markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} [attributes] A function is a listener, as in `onclick`.
 * @param {...(Child | Child[])} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function")
      element.addEventListener(name.slice(2), /** @type {any} */ (value));
    // The content security policy allows styles only through the object model.
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== undefined && value !== null)
      element.setAttribute(name, String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * @param {Element} element
 * @param {...(Child | Child[])} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat().flatMap((child) => child || []));
}

/**
 * A form that is handled here and never submitted.
 * @type {(attributes: Record<string, unknown>, submit: () => void, ...children: (Child | Child[])[]) => HTMLFormElement}
 */
export function form(attributes, submit, ...children) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    submit();
  };
  return h("form", { ...attributes, onsubmit }, ...children);
}

/** @typedef {{key: string, version?: unknown[], render(): HTMLElement}} Row */

const CONTROLS = "a, button, input, select, textarea";

/** @type {WeakMap<Element, Map<string, {version: unknown[], element: HTMLElement}>>} */
const rendered = new WeakMap();

/**
 * Makes `parent` hold these rows, drawing only those whose version changed. The rest keep their
 * focus, selection and half-typed text.
 * @param {Element} parent
 * @param {Row[]} rows
 */
export function reconcile(parent, rows) {
  const [before, after] = [rendered.get(parent), new Map()];
  for (const { key, version = [], render } of rows) {
    const old = before?.get(key);
    const isCurrent =
      old?.version.length === version.length && old.version.every((v, i) => v === version[i]);
    const element = isCurrent ? old.element : render();
    if (old?.element instanceof HTMLDetailsElement)
      element.toggleAttribute("open", old.element.open);
    after.set(key, { version, element });
  }
  rendered.set(parent, after);

  const wanted = new Set([...after.values()].map(({ element }) => element));
  const focused = [...parent.children].findIndex((child) => child.contains(document.activeElement));
  const focus = focused < 0 ? undefined : focusIn(parent.children[focused], before);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const element of wanted) {
    if (element === next) next = element.nextElementSibling;
    else parent.insertBefore(element, next);
  }
  // A row that was drawn anew, or moved, would drop the keyboard's place.
  if (focus && document.activeElement === document.body) {
    const controls = controlsOf(after.get(focus.key)?.element);
    (controls[focus.place] ?? controls.at(-1))?.focus({ preventScroll: true });
  }
}

/** @type {(row: Element | undefined) => HTMLElement[]} */
const controlsOf = (row) =>
  [...(row?.querySelectorAll(CONTROLS) ?? [])].filter((control) => control instanceof HTMLElement);

/** @type {(row: Element, rows: Map<string, {element: HTMLElement}> | undefined) => {key?: string, place: number}} */
const focusIn = (row, rows) => ({
  key: [...(rows ?? [])].find(([, { element }]) => element === row)?.[0],
  place: controlsOf(row).findIndex((control) => control === document.activeElement),
});

/**
 * A row that is there only with something to show.
 * @template T
 * @param {T} shown
 * @param {string} key
 * @param {unknown[]} version
 * @param {(shown: Exclude<NonNullable<T>, false>) => HTMLElement} render
 * @returns {Row[]}
 */
export const rowIf = (shown, key, version, render) =>
  shown ? [{ key, version, render: () => render(/** @type {any} */ (shown)) }] : [];

let serial = 0;
export const elementId = () => `element-${++serial}`;
