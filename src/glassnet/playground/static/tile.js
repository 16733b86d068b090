// One unit's small picture. Values run from −127 to 127.

import { INK, paint, RULE, tint } from "./colours.js";
import { freshContext, Plot } from "./plot.js";

// The output of a class takes that class's hue.
export function drawMapTile(canvas, values, positiveHue = 1) {
  const side = Math.sqrt(values.length);
  if (canvas.width !== side) Object.assign(canvas, { width: side, height: side });
  const hueAt = (i) => (values[i] > 0 ? positiveHue : Number(positiveHue === 0));
  const image = paint(new ImageData(side, side), hueAt, (i) => Math.abs(values[i]) / 127);
  canvas.getContext("2d").putImageData(image, 0, 0);
}

export function drawCurveTile(canvas, values) {
  const side = 48;
  const plot = new Plot(freshContext(canvas, side, side), side, side, [4, 0, 4, 0]);
  const places = [...values].flatMap((value, i) => [i / (values.length - 1), 0.5 + value / 254]);
  const shading = plot.context.createLinearGradient(0, 0, 0, side);
  shading.addColorStop(0.5, tint(1, 0.5));
  shading.addColorStop(0.5, tint(0, 0.5));
  plot.line([0, 0.5, ...places, 1, 0.5], RULE, 1);
  Object.assign(plot.context, { fillStyle: shading }).fill();
  plot.segments([0, 0.5, 1, 0.5], RULE, 1);
  plot.line(places, INK, 1.6);
}
