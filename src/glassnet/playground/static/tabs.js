// A row of tabs, which the arrow keys move along.

import { byId } from "./dom.js";

const STEPS = { ArrowLeft: -1, ArrowRight: 1 };
const panelOf = (tab) => tab.getAttribute("aria-controls");

// Returns a function that opens a panel by its id.
export function setUpTabs(onOpen) {
  const tabs = [...document.querySelectorAll("[role=tab]")];
  const open = (panel) => {
    for (const tab of tabs) {
      const isOpen = panelOf(tab) === panel;
      Object.assign(tab, { ariaSelected: String(isOpen), tabIndex: isOpen ? 0 : -1 });
      byId(panelOf(tab)).hidden = !isOpen;
    }
    onOpen(panel);
  };
  tabs.forEach((tab, i) => {
    tab.onclick = () => open(panelOf(tab));
    tab.onkeydown = ({ key }) => {
      if (!(key in STEPS)) return;
      const next = tabs.at((i + STEPS[key]) % tabs.length);
      next.focus();
      next.click();
    };
  });
  return open;
}
