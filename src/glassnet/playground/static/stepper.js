// Walks through the stages of backpropagation, one at a time.

import { byId, element, setText } from "./dom.js";
import { stagesFor } from "./stages.js";

export class Stepper {
  #stages = [];
  #index = 0;
  #onMove;

  constructor({ onMove, onPick }) {
    this.#onMove = onMove;
    byId("back").onclick = () => this.#go(this.#index - 1);
    byId("next").onclick = () => this.#go(this.#index + 1);
    byId("point").onchange = ({ target }) => target.reportValidity() && onPick(target.valueAsNumber - 1);
  }

  setScene(scene) {
    const stages = stagesFor(scene);
    if (stages.length !== this.#stages.length) this.#index = 0;
    this.#stages = stages;
    byId("point").max = scene.hues.length;
    byId("stages").replaceChildren(...stages.map(({ label }, i) => element("button", { onclick: () => this.#go(i) }, label)));
  }

  // What the network's diagram shows: each a that is known by now, or each δ once it is.
  progress(frame) {
    const { column = 1, links, isBackward } = this.#stages[this.#index];
    const badges = frame.a.map((values, c) => {
      if (isBackward && c >= column) return { values: frame.delta[c - 1], isDelta: true };
      return isBackward || c <= column ? { values } : null;
    });
    return { column: this.#stages[this.#index].column, links, badges };
  }

  draw(frame, chosen) {
    const stage = this.#stages[this.#index];
    if (document.activeElement !== byId("point")) byId("point").value = frame.point.index + 1;
    [...byId("stages").children].forEach((button, i) => (button.ariaPressed = String(i === this.#index)));
    byId("back").ariaDisabled = String(this.#index === 0);
    byId("next").ariaDisabled = String(this.#index === this.#stages.length - 1);
    setText(byId("stage-title"), stage.title);
    setText(byId("meaning"), stage.meaning);
    byId("formula").replaceChildren(...stage.formula);
    const lines = stage.lines(frame, chosen);
    byId("working").replaceChildren(...lines.map(({ parts, isChosen }) => element("li", { className: isChosen ? "chosen" : "" }, ...parts)));
  }

  #go(index) {
    if (!(index in this.#stages)) return;
    this.#index = index;
    this.#onMove();
  }
}
