// The buttons that choose the data.

import { tint } from "./colours.js";
import { byId, element } from "./dom.js";
import { freshContext } from "./plot.js";

const SIDE = 42;

function thumbnail(menu, name) {
  const [places, hues, strengths] = ["places", "hues", "strengths"].map((kind) => menu[`${name}_${kind}`]);
  const canvas = element("canvas");
  const context = freshContext(canvas, SIDE, SIDE);
  hues.forEach((hue, i) => {
    context.fillStyle = tint(hue, 0.3 + (0.7 * strengths[i]) / 255);
    context.fillRect(SIDE * places[2 * i] - 1, SIDE * (1 - places[2 * i + 1]) - 1, 2, 2);
  });
  return canvas;
}

export class Gallery {
  #buttons = new Map([["table", byId("use-table")]]);

  constructor(menu, configure) {
    for (const { name, title, is_notebook: isNotebook } of menu.data) {
      const button = element("button", {}, title);
      if (isNotebook) {
        byId("use-table").before(button);
      } else {
        button.prepend(thumbnail(menu, name));
        byId("gallery").append(button);
      }
      this.#buttons.set(name, button);
    }
    for (const [data, button] of this.#buttons) button.onclick = () => configure({ data });
  }

  show({ settings, table }) {
    for (const [name, button] of this.#buttons) button.ariaPressed = String(name === settings.data);
    Object.assign(byId("use-table"), { hidden: !table, textContent: table?.name ?? "" });
  }
}
