// Parts that follow the server by themselves, and forms whose results follow their fields.

import { actionsDone, isActing } from "./actions.js";
import { morph } from "./morph.js";
import { ask, doneWorking, LOST, say, setOffline, showAddress } from "./status.js";

const REFRESH_MS = 1500;
const PATIENCE_MS = 15000;
const SETTLE_MS = 300; // after the last change to a field
const REST = 10; // times as long as a refresh took, so that watching costs a busy server little

export async function refresh() {
  for (const part of document.querySelectorAll("[data-refresh]")) await refreshPart(part);
}

async function refreshPart(part) {
  if (document.hidden || isActing()) return;
  const before = actionsDone;
  try {
    const { screen } = await ask(part.dataset.refresh || location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (before === actionsDone && !isActing()) morph(`#${part.id}`, screen);
  } catch (error) {
    setOffline(document.body.matches(".offline") ? LOST : `This screen is no longer kept up to date. ${error.message}`);
  }
}

async function keepRefreshing() {
  const started = performance.now();
  await refresh();
  const rest = Math.min(PATIENCE_MS, REST * (performance.now() - started));
  setTimeout(keepRefreshing, document.body.matches(".offline") ? REFRESH_MS : Math.max(REFRESH_MS, rest));
}
setTimeout(keepRefreshing, REFRESH_MS);

let settling, request;

document.addEventListener("input", ({ target }) => {
  const form = target.closest("form[data-live]");
  if (!form) return;
  clearTimeout(settling);
  request?.abort();
  say("Updating…", "working");
  settling = setTimeout(async () => {
    const fields = [...new FormData(form)].filter(([, value]) => value !== "");
    const url = `${form.getAttribute("action")}?${new URLSearchParams(fields)}`;
    request = new AbortController();
    try {
      morph(form.dataset.live, (await ask(url, { signal: request.signal })).screen);
      showAddress(url);
      doneWorking();
    } catch (error) {
      if (error.name !== "AbortError") say(error.message, "bad");
    }
  }, SETTLE_MS);
});
