import { theme } from "./theme.js";

/** @import {Client, State} from "../client.js" */

/**
 * @typedef {object} View
 * @property {Node[]} nodes
 * @property {(state: State) => void} update
 * @property {() => void} [stop] Ends what would outlive the nodes.
 */

/** An element that shows a view of its client while it is in the page. */
export class ClientElement extends HTMLElement {
  #root = this.attachShadow({ mode: "open" });
  #makeView;
  /** @type {Client | undefined} */
  #client;
  /** @type {(() => void) | undefined} */
  #stop;

  /**
   * @param {CSSStyleSheet} style
   * @param {(client: Client, host: HTMLElement) => View} makeView
   */
  constructor(style, makeView) {
    super();
    this.#makeView = makeView;
    this.#root.adoptedStyleSheets = [theme, style];
    // A client set before the element was defined would hide the accessor.
    this.#client = Object.getOwnPropertyDescriptor(this, "client")?.value;
    Reflect.deleteProperty(this, "client");
  }

  get client() {
    return this.#client;
  }

  set client(client) {
    if (client === this.#client) return;
    this.#client = client;
    if (this.isConnected) this.connectedCallback();
  }

  connectedCallback() {
    this.disconnectedCallback();
    const client = this.#client;
    if (!client) return;
    const view = this.#makeView(client, this);
    this.#root.append(...view.nodes);
    const update = () => view.update(client.getSnapshot());
    const unsubscribe = client.subscribe(update);
    this.#stop = () => {
      unsubscribe();
      view.stop?.();
    };
    update();
  }

  disconnectedCallback() {
    this.#stop?.();
    this.#stop = undefined;
    this.#root.replaceChildren();
  }
}
