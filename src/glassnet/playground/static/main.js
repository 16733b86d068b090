// Starts the page: connects to the engine, and applies the settings in the address.

import { readAddress } from "./address.js";
import { Engine } from "./engine.js";
import { notify, showWaiting } from "./notices.js";
import { Page } from "./page.js";

const GONE = "The engine has stopped. Run glassnet play to start it again.";

function setUsable(isUsable) {
  for (const part of document.querySelectorAll("main, .transport, .files")) part.inert = !isUsable;
}

let page;
const engine = new Engine({
  onSlow: () => showWaiting(true),
  onReply(reply, isMoreComing) {
    if (page) showWaiting(false);
    if (reply.error || reply.notice) notify(reply.error ?? reply.notice, Boolean(reply.error));
    page?.receive(reply, isMoreComing);
  },
  onClose(reason) {
    page?.setRunning(false);
    showWaiting(false);
    setUsable(false);
    notify(reason || GONE, true);
  },
});

async function followAddress() {
  const { error } = await page.configure(readAddress());
  if (!error) return;
  await page.configure({});
  notify(`The settings in this link were not used: ${error}`, true);
}

page = new Page(engine, await engine.ask({ ask: "menu" }));
await followAddress();
setUsable(true);
addEventListener("hashchange", followAddress);
