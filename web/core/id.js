// crypto.randomUUID is missing on plain HTTP, which a tablet on a home network may use.
export function randomID() {
  return Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
