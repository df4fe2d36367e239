// The web app: signs in, and gives one client to the two elements.

import { CardsElement, ChatElement, Client } from "./elements.js";
import { theme } from "./ui/theme.js";

const STATUS = { connecting: "Connecting", online: "Connected", reconnecting: "Reconnecting", unauthorized: "Signed out", closed: "Disconnected" };

const gateway = new URL(".", import.meta.url);
// Two gateways may be mounted on one origin.
const TOKEN_KEY = `unirealtime.token:${gateway.pathname}`;

/**
 * @template {Element} E
 * @param {string} selector
 * @param {new () => E} type
 */
function find(selector, type) {
  const element = document.querySelector(selector);
  if (element instanceof type) return element;
  throw new TypeError(`index.html has no ${selector}`);
}

const chat = find("uni-chat", ChatElement);
const cards = find("uni-cards", CardsElement);
const form = find("form", HTMLFormElement);
const [session, signIn, refusal, who, status] = ["#session", "#sign-in", "#refusal", "#who", "#status"].map((id) => find(id, HTMLElement));

/** @type {Client | undefined} */
let client;

/** @param {string} link */
const tokenIn = (link) => new URLSearchParams(link.split("#")[1]).get("token")?.trim();

/**
 * Keeps a token for reloads and other tabs, and returns the one to use.
 * @param {string} [token]
 */
function remember(token) {
  try {
    if (token) localStorage.setItem(TOKEN_KEY, token);
    return localStorage.getItem(TOKEN_KEY);
  } catch {
    // Site data is blocked, so the sign-in lasts as long as this page.
    return token;
  }
}

/** @param {string} [given] */
function start(given) {
  const token = remember(given);
  client?.close();
  // No device id, so that tabs do not replace each other.
  client = chat.client = cards.client = token ? new Client({ url: gateway, token }) : undefined;
  client?.subscribe(render);
  render();
  if (matchMedia("(pointer: fine)").matches) chat.focus();
}

function render() {
  const state = client?.getSnapshot();
  const refused = state?.status === "unauthorized";
  session.hidden = status.hidden = who.hidden = !state || refused;
  signIn.hidden = !session.hidden;
  refusal.hidden = !refused;
  if (!state) return;
  // Cards that cannot be seen must not ring.
  if (refused) cards.client = undefined;
  if (status.dataset.status !== state.status) status.dataset.status = state.status;
  write(refusal, refused ? `Your sign-in was not accepted (${state.reason || "the token is wrong or has expired"}).` : "");
  write(status, STATUS[state.status]);
  write(who, state.user && `${state.user} · ${state.model}`);
}

/** @type {(element: HTMLElement, text: string) => void} */
function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Takes the token out of the address bar, so that it is not bookmarked or shared by accident. */
function takeToken() {
  const token = tokenIn(location.hash);
  if (token) history.replaceState(null, "", location.pathname + location.search);
  return token;
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const pasted = String(new FormData(form).get("token")).trim();
  form.reset();
  start(tokenIn(pasted) ?? pasted);
});
addEventListener("hashchange", () => {
  const token = takeToken();
  if (token) start(token);
});
addEventListener("storage", ({ key }) => key === TOKEN_KEY && session.hidden && start());

const hurry = () => client?.getSnapshot().status === "reconnecting" && client.connect();
addEventListener("online", hurry);
document.addEventListener("visibilitychange", hurry);

document.adoptedStyleSheets = [theme];
start(takeToken());
