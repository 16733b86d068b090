// The explanation of a run that has gone wrong, and a way out.

import { byId, element, setText } from "./dom.js";

// A rate at which each optimiser is safe on scaled data.
const SAFE_RATES = { adam: 0.01, sgd: 0.03, momentum: 0.01 };

export const lowerRate = ({ rate, optimizer }) => Math.min(SAFE_RATES[optimizer], Number((rate / 10).toPrecision(3)));

export function showTrouble({ settings }, { trouble }) {
  byId("trouble").hidden = !trouble;
  if (!trouble) return;
  setText(byId("trouble-title"), trouble.title);
  byId("trouble-text").replaceChildren(...trouble.paragraphs.map((text) => element("p", {}, text)));
  setText(byId("recover"), `Start again at a rate of ${lowerRate(settings)}`);
}
