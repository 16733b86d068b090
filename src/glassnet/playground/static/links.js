// The weights, as lines between the units' squares.

import { tint } from "./colours.js";
import { freshContext } from "./plot.js";

// More than this many between two layers hide one another.
export const MOST_LINKS = 100;

// `centres[l][j]` is [x, y], with the inputs as l = 0. `litLayer` leaves the other layers faint.
export function drawLinks(canvas, centres, weights, chosen, litLayer) {
  const context = freshContext(canvas);
  weights.forEach((matrix, layer) => {
    const sizes = matrix.map(Math.abs).sort();
    const least = sizes.at(-MOST_LINKS) ?? 0;
    const scale = Math.max(2, sizes.at(-1));
    const sources = centres[layer].length;
    matrix.forEach((weight, i) => {
      const unit = Math.floor(i / sources);
      const isChosen = chosen?.layer === layer && chosen.unit === unit;
      if (!weight || (Math.abs(weight) < least && !isChosen)) return;
      const share = Math.abs(weight) / scale;
      const [x0, y0] = centres[layer][i % sources];
      const [x1, y1] = centres[layer + 1][unit];
      const isFaint = litLayer !== undefined && litLayer !== layer;
      context.globalAlpha = isFaint ? 0.12 : isChosen ? 1 : 0.2 + 0.55 * share;
      context.strokeStyle = tint(Number(weight > 0));
      context.lineWidth = least && !isChosen ? 1 : 0.6 + 2.8 * share;
      context.beginPath();
      context.moveTo(x0, y0);
      context.lineTo(x1, y1);
      context.stroke();
    });
  });
}
