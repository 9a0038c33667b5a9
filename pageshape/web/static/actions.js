// Forms that change something are sent one at a time, in order, each with what was on the screen when it was used.

import { morph } from "./morph.js";
import { ask, doneWorking, say, showAddress } from "./status.js";

const waiting = [];
let answer = null; // the latest, until it is shown
export let actionsDone = 0;
export const isActing = () => waiting.length > 0 || answer !== null;

// The second click of a double click would land on whatever has taken the button's place, unseen.
const UNSEEN_MS = 300;
let changedAt = -UNSEEN_MS;
let clicked = null;

document.addEventListener("click", (event) => {
  const button = event.target.closest("form[method=post] button:not(#skip, #undo)");
  if (!button || !event.detail) return;
  const hasMoved = Math.hypot(event.clientX - clicked?.clientX, event.clientY - clicked?.clientY) > 5;
  if (event.detail > 1 || (clicked && !hasMoved && event.timeStamp - changedAt < UNSEEN_MS)) {
    event.preventDefault();
    event.stopImmediatePropagation();
  } else clicked = event;
}, true);

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" || event.defaultPrevented) return;
  event.preventDefault();
  const [path, fields] = [form.getAttribute("action"), new URLSearchParams(new FormData(form, event.submitter))];
  const isRepeat = waiting.some((one) => one.path === path && `${one.fields}` === `${fields}`);
  if (isRepeat && !fields.has("steps")) return; // a double click
  form.dispatchEvent(new Event("taken", { bubbles: true }));
  event.submitter?.setAttribute("aria-busy", "true");
  if (waiting.push({ form, path, fields, typed: form.elements.seeds?.value }) === 1) sendAll();
});

async function sendAll() {
  while (waiting.length) {
    const [{ form, path, fields, typed }] = waiting;
    say(form.dataset.working ?? "Saving…", "working");
    // The steps to undo are those that the server has confirmed, which the screen may not have yet.
    if (answer && fields.has("steps")) fields.set("steps", answer.address.searchParams.get("steps") ?? "");
    try {
      answer = await ask(path, { method: "POST", body: fields });
      const seeds = form.elements.seeds;
      if (seeds && seeds.value === typed) seeds.value = "";
      say(answer.screen.querySelector("#toast").textContent);
      waiting.shift();
    } catch (error) {
      const dropped = waiting.splice(0).length > 1 ? " What you did after it was left out." : "";
      say(error.message + dropped, "bad");
      form.dispatchEvent(new CustomEvent("refused", { bubbles: true, detail: fields }));
    }
    actionsDone += 1;
  }
  for (const button of document.querySelectorAll("[aria-busy]")) button.removeAttribute("aria-busy");
  showAnswer();
}

/** The screen stays as it is while a name is being typed for the page on it. */
export function showAnswer() {
  if (!answer || waiting.length || document.querySelector("#typed")?.value) return;
  const { screen, address } = answer;
  answer = null;
  doneWorking();
  if (address.pathname !== location.pathname) return location.assign(address);
  const before = document.querySelector("[data-current]");
  showAddress(address);
  morph("main", screen);
  changedAt = performance.now();
  if (before && !before.isConnected) scrollTo(0, 0);
}
