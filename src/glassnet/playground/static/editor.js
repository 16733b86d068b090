// A slider and a box for each weight and bias of the units on show.

import { byId, element, range, setText, symbol } from "./dom.js";
import { unitName } from "./format.js";
import { pair, shownUnits, showsAllUnits } from "./units.js";

const LEAST_REACH = 3;

// Prince's θ and φ for his networks, and Nielsen's w and b for the others.
function symbolFor({ settings }, { layer, unit, source }) {
  const k = source === null ? 0 : source + 1;
  if (settings.start === "notebook") return layer ? symbol("φ", "", k) : symbol("θ", "", pair(unit + 1, k));
  return k ? symbol("w", layer + 1, pair(unit + 1, k)) : symbol("b", layer + 1, unit + 1);
}

export class Editor {
  #rows = [];
  #builtFor;
  #options;

  constructor(options) {
    this.#options = options;
  }

  draw(scene, frame, chosen) {
    const units = shownUnits(scene, chosen);
    const key = JSON.stringify([scene.sizes, scene.settings.start, units]);
    if (key !== this.#builtFor) this.#build(scene, units);
    this.#builtFor = key;
    const hint = showsAllUnits(scene)
      ? "Move any weight, and watch the lines move."
      : "The bias of the chosen unit, and the weights that lead into it. Move one, even while it trains.";
    setText(byId("weights-hint"), hint + (scene.is_scaled ? " They act on the scaled numbers." : ""));
    for (const row of this.#rows) {
      if (row.unanswered) continue; // This frame is older than what the user has done.
      const { layer, unit, source } = row.place;
      const value = source === null ? frame.biases[layer][unit] : frame.weights[layer][unit * scene.sizes[layer] + source];
      // Nothing may change under the user's fingers.
      if (row.box !== document.activeElement) row.box.value = Number(Math.abs(value) < 1 ? value.toFixed(4) : value.toPrecision(4));
      if (row.slider.matches(":active")) continue;
      const reach = Math.max(LEAST_REACH, Math.ceil(1.4 * Math.abs(value)));
      Object.assign(row.slider, { min: -reach, max: reach, value });
    }
  }

  #build(scene, units) {
    this.#rows = [];
    const groups = units.map((unit) => {
      const rows = [null, ...range(scene.sizes[unit.layer])].map((source) => this.#row(scene, { ...unit, source }));
      const group = element("fieldset", {}, element("legend", {}, unitName(unit, scene.sizes)), ...rows);
      group.addEventListener("focusin", () => this.#options.onChoose(unit));
      return group;
    });
    byId("editor").replaceChildren(...groups);
  }

  #row(scene, place) {
    const name = `${unitName(place, scene.sizes)}: ${place.source === null ? "bias" : `weight ${place.source + 1}`}`;
    const slider = element("input", { type: "range", step: 0.01, ariaLabel: name });
    const box = element("input", { type: "number", step: "any", ariaLabel: name });
    const row = { place, slider, box, unanswered: 0 };
    const send = async ({ target }) => {
      if (target === slider) box.value = slider.value;
      row.unanswered++;
      if (target.value !== "") await this.#options.onEdit(place, target.valueAsNumber);
      row.unanswered--;
      this.#options.onSettled();
    };
    slider.oninput = box.onchange = send;
    box.onblur = this.#options.onSettled;
    this.#rows.push(row);
    return element("div", { className: "weight" }, element("span", { className: "maths" }, symbolFor(scene, place)), slider, box);
  }
}
