// A rectangle on a canvas, with axes. Places in it are fractions, from its lower left.

import { FAINT, INK } from "./colours.js";
import { figure } from "./format.js";

// A cleared context that is sharp on this screen, and measures in CSS pixels.
export function freshContext(canvas, width = canvas.clientWidth, height = canvas.clientHeight) {
  const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "11.5px system-ui, sans-serif";
  return context;
}

// Round values between low and high, each as [fraction, label].
export function ticks(low, high, leastStep = 0) {
  const rough = (high - low) / 6;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(leastStep, [1, 2, 5, 10].find((m) => m * power >= rough) * power);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => {
    const value = (first + i) * step;
    return [(value - low) / (high - low), figure(value, 10)];
  });
}

export class Plot {
  constructor(context, width, height, [top, right, bottom, left]) {
    Object.assign(this, { context, top, left, width: width - left - right, height: height - top - bottom });
  }

  x = (fraction) => this.left + fraction * this.width;
  y = (fraction) => this.top + (1 - fraction) * this.height;

  clipped(draw) {
    this.context.save();
    this.context.beginPath();
    this.context.rect(this.left, this.top, this.width, this.height);
    this.context.clip();
    draw();
    this.context.restore();
  }

  // `ends` is x0, y0, x1, y1 for each segment.
  segments(ends, strokeStyle, lineWidth, isWanted = () => true) {
    const { context } = this;
    context.beginPath();
    for (let i = 0; i < ends.length; i += 4) {
      if (!isWanted(i / 4)) continue;
      context.moveTo(this.x(ends[i]), this.y(ends[i + 1]));
      context.lineTo(this.x(ends[i + 2]), this.y(ends[i + 3]));
    }
    Object.assign(context, { strokeStyle, lineWidth }).stroke();
  }

  // `places` is x, y for each point.
  line(places, strokeStyle, lineWidth, dashes = []) {
    const { context } = this;
    context.beginPath();
    for (let i = 0; i < places.length; i += 2) context.lineTo(this.x(places[i]), this.y(places[i + 1]));
    context.setLineDash(dashes);
    Object.assign(context, { strokeStyle, lineWidth, lineJoin: "round" }).stroke();
    context.setLineDash([]);
  }

  axes(across, up) {
    const { context } = this;
    Object.assign(context, { fillStyle: FAINT, textAlign: "center", textBaseline: "top" });
    let free = -Infinity;
    for (const [at, label] of across) {
      const half = context.measureText(label).width / 2 + 4;
      if (this.x(at) - half < free) continue;
      context.fillText(label, this.x(at), this.y(0) + 6);
      context.fillRect(this.x(at) - 0.5, this.y(0), 1, 3);
      free = this.x(at) + half;
    }
    Object.assign(context, { textAlign: "right", textBaseline: "middle" });
    for (const [at, label] of up) {
      context.fillText(label, this.left - 6, this.y(at));
      context.fillRect(this.left - 3, this.y(at) - 0.5, 3, 1);
    }
    Object.assign(context, { strokeStyle: "#aab4c0", lineWidth: 1 });
    context.strokeRect(this.left, this.top, this.width, this.height);
  }

  names(across, up) {
    const { context } = this;
    context.save();
    Object.assign(context, { fillStyle: INK, font: "13px system-ui, sans-serif", textAlign: "center", textBaseline: "top" });
    context.fillText(across, this.x(0.5), this.y(0) + 21, this.width);
    context.rotate(-Math.PI / 2);
    context.fillText(up, -this.y(0.5), 1, this.height);
    context.restore();
  }
}
