const SLOP = 8;

/** @typedef {Pick<PointerEvent, "type" | "pointerId" | "isPrimary" | "button" | "buttons" | "screenX">} Pointer */

/**
 * Lets a finger, pen or mouse drag an element sideways, and calls back if it is let go far enough out.
 * @param {HTMLElement} element
 * @param {() => void} onSwipe
 * @returns {(event: Pointer) => void} Takes the events of a frame inside, which the element does not see.
 */
export function swipeable(element, onSwipe) {
  /** @type {{pointer: number, x: number} | undefined} */
  let start;

  /** @param {Pointer} event */
  function follow(event) {
    // Places are the screen's, since a frame moves with the element.
    if (event.type === "pointerdown") {
      if (event.isPrimary && event.button === 0) start = { pointer: event.pointerId, x: event.screenX };
      return;
    }
    if (!start || event.pointerId !== start.pointer) return;
    const moved = event.screenX - start.x;
    // A move with no button means that it was let go outside the element, before a drag began.
    if (event.type !== "pointermove" || !event.buttons) {
      start = undefined;
      element.classList.remove("dragged");
      element.style.translate = element.style.opacity = "";
      if (event.type === "pointerup" && Math.abs(moved) > element.offsetWidth / 3) onSwipe();
      return;
    }
    // Capturing at once would take clicks away from the buttons inside.
    if (Math.abs(moved) < SLOP && !element.classList.contains("dragged")) return;
    if (event instanceof PointerEvent) element.setPointerCapture(event.pointerId);
    element.classList.add("dragged");
    element.style.translate = `${moved}px`;
    element.style.opacity = String(1 - Math.abs(moved) / element.offsetWidth);
  }

  for (const type of /** @type {const} */ (["pointerdown", "pointermove", "pointerup", "pointercancel"])) element.addEventListener(type, follow);
  return follow;
}
