// Runs the tools that this device has declared.

/** @import {Block, GatewayEvent} from "./protocol.js" */

/**
 * @typedef {object} Tool
 * @property {string} name
 * @property {(args: any, call: {id: string, signal: AbortSignal}) => unknown} run
 *   The arguments are as parseJSON gives them. Returns any JSON or a Content, or throws. The signal aborts if the call is withdrawn or the socket is lost.
 * @property {string} [title]
 * @property {string} [description]
 * @property {object} [parameters] A JSON Schema, against which the gateway checks the arguments.
 * @property {"read" | "write" | "propose"} [scope]
 * @property {boolean} [auto_approve]
 * @property {boolean} [concurrency_safe]
 * @property {boolean} [rollback_safe]
 * @property {string} [timeout] Such as "30s".
 */

/** A tool's result that is made of content blocks, such as a photo. */
export class Content {
  /** @param {Block[]} blocks */
  constructor(...blocks) {
    this.blocks = blocks;
  }
}

export class ToolRunner {
  #send;
  /** @type {Map<string, AbortController>} */
  #running = new Map();

  /**
   * @param {Tool[]} tools
   * @param {(command: {type: string} & Record<string, unknown>) => void} send
   */
  constructor(tools, send) {
    for (const { name, run } of tools) if (typeof run !== "function") throw new TypeError(`The tool "${name}" has no run function.`);
    /** @readonly */
    this.declared = tools;
    this.#send = send;
  }

  /** @param {GatewayEvent} event */
  receive(event) {
    if (event.type === "call.assigned") void this.#run(event.call, event.tool, event.arguments);
    if (event.type === "call.withdrawn") this.#running.get(event.call)?.abort();
  }

  /** A call belongs to its socket: the next one cannot answer it. */
  abort() {
    for (const controller of this.#running.values()) controller.abort();
  }

  /** @type {(call: string, name: string, args: unknown) => Promise<void>} */
  async #run(call, name, args) {
    const controller = new AbortController();
    /** @param {object} fields */
    const answer = (fields) => controller.signal.aborted || this.#send({ type: "call.result", call, ...fields });
    this.#running.set(call, controller);
    try {
      const tool = this.declared.find((tool) => tool.name === name);
      if (!tool) throw new Error(`This device has no tool "${name}".`);
      const result = await tool.run(args, { id: call, signal: controller.signal });
      answer(result instanceof Content ? { content: result.blocks } : { result: result ?? null });
    } catch (error) {
      answer({ error: (error instanceof Error ? error.message : String(error)) || "The tool failed." });
    } finally {
      this.#running.delete(call);
    }
  }
}
