// Defines <uni-chat> and <uni-cards>. Give each a Client as its "client" property:
//
//   const client = new Client({ url: "https://gateway.example", token });
//   for (const element of document.querySelectorAll("uni-chat, uni-cards")) element.client = client;
//
// They follow the page's color-scheme and font. The --uni-* properties in ui/palette.js recolour them.

import { cardsStyle } from "./ui/cards-style.js";
import { cardsView } from "./ui/cards.js";
import { chatStyle } from "./ui/chat-style.js";
import { chatView } from "./ui/chat.js";
import { ClientElement } from "./ui/element.js";

export { Client, Microphone } from "./client.js";

/**
 * The conversation, with approvals, jobs, a box to type in and a microphone. Give it a height.
 * The attribute "drafts" sends drafts when typing pauses, and "push-to-talk" is the microphone's mode.
 */
export class ChatElement extends ClientElement {
  constructor() {
    super(chatStyle, chatView);
  }

  /** Moves the focus to the message box. */
  focus() {
    this.shadowRoot?.querySelector("textarea")?.focus();
  }
}

/** The user's live cards. It has the attribute "empty" while there are none. */
export class CardsElement extends ClientElement {
  constructor() {
    super(cardsStyle, cardsView);
  }
}

customElements.define("uni-chat", ChatElement);
customElements.define("uni-cards", CardsElement);
