// Choosing the inputs and the target among the columns of the user's table.

import { byId } from "./dom.js";

const NONE = -1;

export class Columns {
  #selects = ["first-input", "second-input", "target"].map(byId);
  #table;

  constructor(onChoose) {
    byId("columns").onchange = ({ target: changed }) => {
      const [first, second, target] = this.#selects.map(({ value }) => this.#table.columns[value]);
      if (changed === byId("target") || !second) {
        byId("as-classes").checked = !target.is_number || (Boolean(second) && target.distinct === 2);
      }
      const inputs = (second ? [first, second] : [first]).map(({ name }) => name);
      onChoose({ inputs, target: target.name, as_classes: byId("as-classes").checked });
    };
  }

  // A refused choice stays in the lists, since it may be halfway to a good one.
  show({ settings, table }) {
    byId("columns").hidden = settings.data !== "table";
    if (!table) return;
    this.#table = table;
    const [first, second] = table.inputs;
    [first, second, table.target].forEach((chosen, i) => {
      const select = this.#selects[i];
      const options = table.columns.flatMap(({ name, is_number: isNumber }, index) =>
        isNumber || select === byId("target") ? [new Option(name, index)] : []);
      select.replaceChildren(...options, ...(select === byId("second-input") ? [new Option("None: one input", NONE)] : []));
      select.value = table.columns.findIndex(({ name }) => name === chosen);
    });
    byId("as-classes").checked = table.as_classes;
  }
}
