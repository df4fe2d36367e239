// The outer frame of an HTML card. It holds none of the card's content, and has
// another origin than the inner frame, so the card cannot change what it checks.
// Messages travel on ports, each of which belongs to one card.

const runtime = document.scripts[0].text;
const origins = (document.documentElement.dataset.origins ?? "").split(" ").filter(Boolean);

/** @param {unknown} address */
function listed(address) {
  if (typeof address !== "string" || !/^https?:\/\//i.test(address) || !URL.canParse(address)) return false;
  const url = new URL(address);
  return origins.some((origin) => {
    const { protocol, host } = new URL(origin.replace("*.", ""));
    return url.protocol === protocol && (origin.includes("*") ? url.host.endsWith(`.${host}`) : url.host === host);
  });
}

/** @param {MessagePort} page */
function relay(page) {
  /** @type {MessagePort | undefined} */
  let card;
  let scripted = false;
  /** @type {unknown} */
  let theme;

  function start() {
    const nonce = crypto.getRandomValues(new Uint32Array(4)).join("-");
    const frame = document.createElement("iframe");
    const { port1, port2 } = new MessageChannel();
    frame.title = "Card";
    frame.sandbox.add("allow-scripts");
    frame.srcdoc = `<!doctype html><meta http-equiv="Content-Security-Policy" content="script-src 'nonce-${nonce}'">
      <body><script type="module" nonce="${nonce}">${runtime}</${"script"}>`;
    frame.onload = () => {
      frame.contentWindow?.postMessage(null, "*", [port2]);
      // Another load is the error page of a navigation that was refused.
      frame.onload = () => {
        scripted = true;
        frame.remove();
        page.postMessage({ type: "size", height: 0 });
      };
    };
    card?.close();
    card = port1;
    card.onmessage = ({ data }) => {
      if (data?.type !== "open" || listed(data.url)) page.postMessage(data);
      else console.warn("uni.card.open: the address is not on one of the gateway's card origins.");
    };
    card.postMessage(theme);
    document.body.replaceChildren(frame);
  }

  page.onmessage = ({ data }) => {
    if (data.type === "theme") {
      theme = data;
      document.documentElement.style.colorScheme = data.scheme;
    }
    if (data.type === "show") {
      // Only a new frame ends a script's timers and listeners. Markup alone is replaced without a flicker.
      if (!card || scripted || data.script) start();
      scripted = !!data.script;
    }
    card?.postMessage(data);
  };
  // In a frame, this follows the page's own switch between light and dark.
  matchMedia("(prefers-color-scheme: dark)").onchange = () => page.postMessage({ type: "theme" });
}

addEventListener("message", ({ source, ports }) => source === parent && relay(ports[0]));
