// The line to the engine. One message is out at a time, so a slow machine never falls behind.

import { unpack } from "./packet.js";

const LEAST_GAP_MS = 8;
const PATIENCE_MS = 800;

export class Engine {
  #socket = new WebSocket(`ws://${location.host}/engine`);
  #queue = [];
  #current = null;
  #sentAt = -Infinity;
  #timer;
  #listeners;

  constructor(listeners) {
    this.#listeners = listeners;
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onopen = () => this.#sendNext();
    this.#socket.onmessage = ({ data }) => this.#receive(unpack(data));
    this.#socket.onclose = ({ reason }) => {
      clearTimeout(this.#timer);
      listeners.onClose(reason);
    };
  }

  // Resolves to the reply. A waiting message of the same topic gives way to this newer one.
  ask(message, topic) {
    const last = this.#queue.at(-1);
    if (topic && last?.topic === topic) {
      last.message = message;
      return last.reply;
    }
    const request = { message, topic };
    request.reply = new Promise((resolve) => (request.resolve = resolve));
    this.#queue.push(request);
    this.#sendNext();
    return request.reply;
  }

  #sendNext() {
    if (this.#current || !this.#queue.length || this.#socket.readyState !== WebSocket.OPEN) return;
    const early = this.#sentAt + LEAST_GAP_MS - performance.now();
    clearTimeout(this.#timer);
    if (early > 0) {
      this.#timer = setTimeout(() => this.#sendNext(), early);
      return;
    }
    this.#current = this.#queue.shift();
    this.#sentAt = performance.now();
    this.#timer = setTimeout(this.#listeners.onSlow, PATIENCE_MS);
    this.#socket.send(JSON.stringify(this.#current.message));
  }

  #receive(reply) {
    clearTimeout(this.#timer);
    this.#listeners.onReply(reply, this.#queue.length > 0);
    this.#current.resolve(reply);
    this.#current = null;
    this.#sendNext();
  }
}
