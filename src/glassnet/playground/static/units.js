// Which units the weight editor and the gradient formulas show.

import { range } from "./dom.js";

const FEW_PARAMETERS = 21;

export const showsAllUnits = (scene) => scene.parameters <= FEW_PARAMETERS;

export const allUnits = ({ sizes }) =>
  sizes.slice(1).flatMap((size, layer) => range(size).map((unit) => ({ layer, unit })));

export const shownUnits = (scene, chosen) => (showsAllUnits(scene) ? allUnits(scene) : [chosen]);

// "12" is unit 1 from unit 2. Past nine units that needs a comma.
export const pair = (j, k) => (j > 9 || k > 9 ? `${j},${k}` : `${j}${k}`);
