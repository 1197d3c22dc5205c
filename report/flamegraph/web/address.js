// The state of the page lives in its address, after the #, so that a reload, the Back button and a
// copied link all give the same view.

/**
 * Calls `restore` now, and whenever the address is edited.
 * @param {(state: URLSearchParams) => void} restore
 */
export function followAddress(restore) {
  const read = () => restore(new URLSearchParams(location.hash.slice(1)));
  window.addEventListener("hashchange", read);
  read();
}

/** @param {Record<string, string | number>} state what is "" is left out */
export function saveInAddress(state) {
  const entries = Object.entries(state).filter(([, value]) => value !== "");
  const text = String(new URLSearchParams(entries.map(([key, value]) => [key, String(value)])));
  if (text === location.hash.slice(1)) return;
  try {
    history.replaceState(null, "", `#${text}`);
  } catch {
    // A page that is embedded in a sandbox has no address of its own.
  }
}

/**
 * The whole numbers of a list such as "1.0.12".
 * @param {string | null} text
 */
export function numbersIn(text) {
  return (text?.match(/\d+/g) ?? []).map(Number);
}
