// The settings, kept in the page's address so that a link repeats an experiment.

export const readAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

// Browsers refuse to change the address as often as a slider moves.
const SETTLE_MS = 150;
let timer;

export function writeAddress(settings) {
  const query = new URLSearchParams({ ...settings, layers: settings.layers.join("-") });
  clearTimeout(timer);
  timer = setTimeout(() => history.replaceState(null, "", `#${query}`), SETTLE_MS);
}
