// The cost curves, and the scores above them.

import { INK, RULE, tint } from "./colours.js";
import { byId, range, setText } from "./dom.js";
import { figure, spoken } from "./format.js";
import { drawMarker } from "./markers.js";
import { freshContext, Plot, ticks } from "./plot.js";

const VERMILION = 5;
const SMALLEST_COST = 1e-8;

function scoreText({ accuracy, rmse, squares }, isNotebook) {
  if (accuracy !== undefined) return `${(100 * accuracy).toFixed(1)}% right`;
  if (rmse === undefined) return "";
  return isNotebook ? `Σ error² ${figure(squares, 4)}` : `RMSE ${figure(rmse)}`;
}

export function showCosts(scene, frame, isNotebook) {
  const hasHeldOut = scene.training_rows < scene.hues.length;
  setText(byId("loss-name"), spoken(scene.loss));
  setText(byId("training-cost"), figure(frame.training.cost));
  setText(byId("training-score"), scoreText(frame.training, isNotebook));
  setText(byId("held-out-cost"), hasHeldOut ? figure(frame.held_out.cost) : "none");
  setText(byId("held-out-score"), scoreText(frame.held_out, isNotebook));
  drawCurves(frame);
}

// `costs` is epoch, training cost and held-out cost for each point.
function drawCurves({ costs, epoch }) {
  const canvas = byId("costs");
  const plot = new Plot(freshContext(canvas), canvas.clientWidth, canvas.clientHeight, [6, 14, 20, 46]);
  const curves = [1, 2].map((column) =>
    range(costs.length / 3)
      .map((i) => [costs[3 * i], Math.log10(Math.max(costs[3 * i + column], SMALLEST_COST))])
      .filter(([, power]) => Number.isFinite(power)));
  const powers = curves.flat().map(([, power]) => power);
  const low = powers.length ? Math.floor(Math.min(...powers)) : 0;
  const high = Math.max(low + 1, Math.ceil(Math.max(...powers)));
  const last = Math.max(10, epoch);
  const stride = Math.ceil((high - low) / 4);
  const decades = range(high - low + 1)
    .filter((i) => i % stride === 0)
    .map((i) => [i / (high - low), figure(10 ** (low + i), 1)]);
  const [training, heldOut] = curves.map((curve) =>
    curve.flatMap(([at, power]) => [at / last, (power - low) / (high - low)]));
  plot.segments(decades.flatMap(([at]) => [0, at, 1, at]), RULE, 1);
  plot.line(heldOut, tint(VERMILION), 1.5, [5, 3]);
  plot.line(training, INK, 1.5);
  plot.axes(ticks(0, last, 1), decades);
  const [x, y] = training.slice(-2);
  drawMarker(plot.context, plot.x(x), plot.y(y), 3, { fill: INK, outline: "#fff" });
}
