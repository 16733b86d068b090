// The data points. Each class has a shape as well as a colour, and held-out points are hollow.

import { INK, tint } from "./colours.js";

// Corners and turn of each class's polygon; the first class is a circle.
const SHAPES = [[20, 0], [4, 0], [3, 0], [4, 0.5], [3, 0.5], [5, 0], [3, 0.25], [3, 0.75], [6, 0], [5, 0.5]];

export function drawMarker(context, x, y, radius, { shape = 0, fill, outline, width = 0.8 }) {
  const [corners, turn] = SHAPES[shape];
  const reach = radius * (corners < 5 ? 1.25 : 1);
  context.beginPath();
  for (let i = 0; i < corners; i++) {
    const angle = (2 * Math.PI * (i + turn)) / corners;
    context.lineTo(x + reach * Math.sin(angle), y - reach * Math.cos(angle));
  }
  context.closePath();
  Object.assign(context, { fillStyle: fill, strokeStyle: outline, lineWidth: width * Math.min(1, (radius / 3) ** 2) });
  context.fill();
  context.stroke();
}

export function markerStyle({ isClass, hue, strength = 1, isHeldOut = false }) {
  const shape = isClass ? hue : 0;
  if (isClass && isHeldOut) return { shape, fill: "#fff", outline: tint(hue), width: 1.6 };
  if (isHeldOut) return { shape: 3, fill: tint(hue, strength), outline: INK };
  return { shape, fill: tint(hue, strength), outline: isClass ? "#fff" : INK };
}

export const shownRows = (scene) => (scene.settings.show_held_out ? scene.hues.length : scene.training_rows);

export function drawPoints(plot, scene) {
  const { places, hues, strengths } = scene;
  const radius = hues.length > 1500 ? 2.1 : hues.length > 150 ? 3.2 : 4.2;
  const isOnLine = scene.sizes[0] === 1;
  for (let i = 0; i < shownRows(scene); i++) {
    const isHeldOut = i >= scene.training_rows;
    // On a line the height shows the value, so all points look like one class.
    const look = isOnLine
      ? { isClass: true, hue: 0, isHeldOut }
      : { isClass: scene.classes.length > 0, hue: hues[i], strength: strengths[i] / 255, isHeldOut };
    drawMarker(plot.context, plot.x(places[2 * i]), plot.y(places[2 * i + 1]), radius, markerStyle(look));
  }
}
