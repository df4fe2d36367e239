// The user's devices, remembered grants and preferences.

import { countdown } from "../ui/countdown.js";
import { fill, h } from "../ui/dom.js";
import { confirming, fillList, label, openPanel, when } from "./panel.js";
import { preferenceRows } from "./preferences.js";

/** @import {Client} from "../client.js" */

/** @typedef {{id: string, name?: string, paired_at?: string, revoked_at?: string, online: boolean}} Device */
/** @typedef {{id: string, tool: string, label: string, granted_at: string}} Grant */

const POLL_MS = 2000;

/** @type {(client: Client, chat: HTMLElement, signOut: () => void) => void} */
export function openSettings(client, chat, signOut) {
  const { dialog, body, attempt } = openPanel("Settings", "end");
  const [devices, grants] = [h("ul", { class: "devices" }), h("ul", { class: "grants" })];
  const invitation = h("div", { class: "invitation", role: "status" });
  /** @type {ReturnType<typeof setInterval> | undefined} */
  let poll;
  dialog.addEventListener("close", () => clearInterval(poll));

  /** @type {(path: string, id: string, reload: () => unknown) => () => void} */
  const revoke = (path, id, reload) => () => attempt(() => client.request("DELETE", `me/${path}/${encodeURIComponent(id)}`).then(reload));

  /** @returns {Promise<Device[]>} */
  const added = async () => ((await client.request("GET", "me/devices")).devices ?? []).filter((/** @type {Device} */ d) => d.paired_at && !d.revoked_at);

  async function loadDevices() {
    const rows = (await added()).map(({ id, name = id, paired_at = "", online }) => {
      const state = id === client.getSnapshot().device ? "This device · " : online ? "Online · " : "";
      return h("li", {}, h("div", { class: "label" }, ...label(name, `${state}Added ${when(paired_at)}`)), confirming("Revoke", name, revoke("devices", id, loadDevices)));
    });
    fillList(devices, rows, "None yet. An added device stays signed in until you revoke it.");
  }

  async function loadGrants() {
    /** @type {Grant[]} */
    const all = (await client.request("GET", "me/grants")).grants ?? [];
    const rows = all.map(({ id, tool, label: name, granted_at }) =>
      h("li", {}, h("div", { class: "label" }, ...label(name, `${tool} · ${when(granted_at)}`)), confirming("Forget", name, revoke("grants", id, loadGrants))),
    );
    fillList(grants, rows, "None. When you allow something for good, it is listed here.");
  }

  async function invite() {
    const { link, qr, device, expires_at } = await client.request("POST", "me/links");
    /** @type {HTMLInputElement} */
    const address = h("input", { readonly: "", value: link, "aria-label": "Link for the new device", focus: () => address.select() });
    const local = /^(localhost|127\.[\d.]+|\[::1\])$/.test(new URL(link).hostname);
    fill(
      invitation,
      qr && h("img", { src: qr, alt: "QR code of the link" }),
      h("p", { class: "note" }, "Scan this, or open the link, on the new device. It works once, and expires in ", countdown(expires_at), "."),
      address,
      local && h("p", { class: "note warning" }, "Only this computer can reach that address. For other devices, start the gateway with ", h("code", {}, "--listen"), " and ", h("code", {}, "--public-url"), "."),
    );
    clearInterval(poll);
    if (!dialog.open) return;
    poll = setInterval(async () => {
      const joined = (await added().catch(() => [])).find(({ id }) => id === device);
      if (!joined && Date.now() < Date.parse(expires_at)) return;
      clearInterval(poll);
      fill(invitation, h("p", { class: "note" }, joined ? `${joined.name || "The device"} was added.` : "The link has expired."));
      void attempt(loadDevices);
    }, POLL_MS);
  }

  const { user, model, canSpeak } = client.getSnapshot();
  body.append(
    h("section", {}, h("h3", {}, "Devices"), devices, h("button", { click: () => attempt(invite) }, "Add a device"), invitation),
    h("section", {}, h("h3", {}, "Remembered approvals"), grants),
    h("section", {}, h("h3", {}, "In this browser"), h("ul", { class: "preferences" }, ...preferenceRows(chat, canSpeak))),
    h("section", {}, h("h3", {}, "Account"), h("ul", {}, h("li", {}, h("div", { class: "label" }, ...label(user, `Model: ${model}`)), confirming("Sign out", "of this browser", signOut)))),
  );
  void attempt(() => Promise.all([loadDevices(), loadGrants()]));
}
