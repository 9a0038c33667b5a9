// Links and forms work without scripts. These add keys, updates in place, uploads, and word of what is going on.

import "./actions.js";
import "./keys.js";
import "./live.js";
import "./picker.js";
import "./uploads.js";
import { say } from "./status.js";

document.addEventListener("click", async (event) => {
  if (event.target.closest("[data-back]") && history.length > 1) {
    event.preventDefault();
    history.back();
  }
  const text = event.target.closest("[data-copy]")?.previousElementSibling;
  if (!text) return;
  getSelection().selectAllChildren(text);
  // The clipboard's own interface is missing on plain HTTP beyond this machine.
  const copying = navigator.clipboard?.writeText(text.textContent) ?? Promise.reject();
  const isCopied = await copying.then(() => true, () => document.execCommand("copy"));
  say(isCopied ? "Copied." : "It is selected. Copy it with your keyboard.");
});

// The first budget would end a watch within minutes.
document.addEventListener("change", ({ target }) => {
  const budget = target.name === "watch" && target.form.elements.max_pages;
  if (budget && target.checked && budget.value === budget.dataset.first) budget.value = "";
});

// A screen that comes back from the browser's cache has what was typed on leaving it, and not what it shows.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) for (const form of document.querySelectorAll("form[role=search]")) form.reset();
});
