// Making elements. Strings only ever become text nodes or attribute values, never markup.

/** @typedef {Record<string, string | number | boolean>} Attributes false leaves one out */

/**
 * @param {Element} element
 * @param {Attributes} attributes
 */
export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
export function html(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
  setAttributes(element, attributes);
  element.append(...children);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  setAttributes(element, attributes);
  element.append(...children);
  return element;
}

/**
 * @param {string} label
 * @param {Attributes} attributes
 * @param {(event: MouseEvent) => void} action
 */
export function button(label, attributes, action) {
  const element = html("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", action);
  return element;
}

/**
 * Runs the action for a key, if there is one and the key is not the browser's or a text field's.
 * @param {EventTarget} target
 * @param {Record<string, (() => void) | undefined>} actions
 */
export function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    if (!(event instanceof KeyboardEvent) || event.defaultPrevented) return;
    const field = event.target;
    const typing = field instanceof HTMLInputElement && field.type !== "checkbox";
    const action = actions[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    if (typing && field !== target) return;
    event.preventDefault();
    action();
  });
}

/**
 * Actions for onKeys() that do the same for every arrow.
 * @param {() => void} action
 */
export function arrowKeys(action) {
  return { ArrowLeft: action, ArrowRight: action, ArrowUp: action, ArrowDown: action };
}
