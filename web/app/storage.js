// What the app keeps in this browser. Where site data is blocked, nothing outlasts the page.

/** @param {string} key */
export function stored(key) {
  try {
    return localStorage.getItem(key) ?? "";
  } catch {
    return "";
  }
}

/** @type {(key: string, value: string) => void} */
export function store(key, value) {
  try {
    localStorage.setItem(key, value);
  } catch {
    // The value is still in use in this page.
  }
}
