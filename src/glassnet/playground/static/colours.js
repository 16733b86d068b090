// Okabe and Ito's colours, then three of Paul Tol's: all distinct to colour-blind readers.
// Blue is also negative, and orange positive.

export const PALETTE = [
  [0, 114, 178], [230, 159, 0], [0, 158, 115], [204, 121, 167], [86, 180, 233],
  [213, 94, 0], [240, 228, 66], [51, 34, 136], [153, 153, 153], [136, 34, 85],
];
export const INK = "#1b2430";
export const FAINT = "#566170";
export const RULE = "#e3e7ec";
export const ACCENT = "#882255";

// From white at strength 0 to the full colour at 1.
const channel = (hue, strength, c) => 255 + (PALETTE[hue][c] - 255) * strength;

export const tint = (hue, strength = 1) => `rgb(${[0, 1, 2].map((c) => channel(hue, strength, c))})`;

export function paint(image, hueAt, strengthAt) {
  const { data } = image;
  for (let i = 0; i < data.length / 4; i++) {
    const hue = hueAt(i);
    const strength = strengthAt(i);
    for (let c = 0; c < 3; c++) data[4 * i + c] = channel(hue, strength, c);
    data[4 * i + 3] = 255;
  }
  return image;
}
