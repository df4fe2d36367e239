const SLOP = 8;

/**
 * Lets a finger, pen or mouse drag an element sideways, and calls back if it is let go far enough out.
 * @param {HTMLElement} element
 * @param {() => void} onSwipe
 */
export function swipeable(element, onSwipe) {
  /** @type {{pointer: number, x: number} | undefined} */
  let start;

  /** @param {PointerEvent} event */
  function release(event) {
    if (event.pointerId !== start?.pointer) return;
    const far = Math.abs(event.clientX - start.x) > element.offsetWidth / 3;
    start = undefined;
    element.classList.remove("dragged");
    element.style.translate = element.style.opacity = "";
    if (far && event.type === "pointerup") onSwipe();
  }

  element.addEventListener("pointerdown", (event) => {
    if (event.isPrimary && event.button === 0) start = { pointer: event.pointerId, x: event.clientX };
  });
  element.addEventListener("pointermove", (event) => {
    if (event.pointerId !== start?.pointer) return;
    // The button was let go outside the element, before a drag began.
    if (!event.buttons) return release(event);
    const moved = event.clientX - start.x;
    // Capturing at once would take clicks away from the buttons inside.
    if (Math.abs(moved) < SLOP && !element.classList.contains("dragged")) return;
    element.setPointerCapture(event.pointerId);
    element.classList.add("dragged");
    element.style.translate = `${moved}px`;
    element.style.opacity = String(1 - Math.abs(moved) / element.offsetWidth);
  });
  element.addEventListener("pointerup", release);
  element.addEventListener("pointercancel", release);
}
