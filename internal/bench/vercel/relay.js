// The plain relay as one would write it on Node, with the Vercel AI SDK and ws. It checks and stores nothing.
import { parseArgs } from "node:util";
import { createOpenAI } from "@ai-sdk/openai";
// This variant of streamText keeps no copy of the stream for a second reader.
import { experimental_streamTextLowMemory as streamText } from "ai";
import { WebSocketServer } from "ws";

const { values } = parseArgs({ options: { listen: { type: "string" }, "base-url": { type: "string" } } });
const { hostname, port } = new URL(`http://${values.listen}`);
const model = createOpenAI({ baseURL: values["base-url"], apiKey: "none" }).chat("bench");

new WebSocketServer({ host: hostname, port: Number(port) }).on("connection", (socket) => {
  /** @type {import("ai").ModelMessage[]} */
  const messages = [];
  socket.on("error", console.error);
  socket.on("message", async (data) => {
    const command = JSON.parse(String(data));
    if (command.type !== "message.send") {
      socket.send('{"type":"synced"}');
      return;
    }
    messages.push({ role: "user", content: command.text });
    let content = "";
    for await (const text of streamText({ model, messages }).textStream) {
      content += text;
      socket.send(JSON.stringify({ type: "text.delta", text }));
    }
    messages.push({ role: "assistant", content });
    socket.send('{"type":"turn.done"}');
  });
});
