// Every screen works without this file. It adds shortcuts and updates in place.
"use strict";

const requests = new Map();

async function replaceFrom(url, selector) {
  requests.get(selector)?.abort();
  requests.set(selector, new AbortController());
  const response = await fetch(url, { signal: requests.get(selector).signal });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.querySelector(selector);
  const shown = document.querySelector(selector);
  if (fresh && fresh.innerHTML !== shown.innerHTML) shown.replaceChildren(...fresh.childNodes);
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target.matches("input, select, textarea")) return;
  const control = [...document.querySelectorAll("[data-key]")].find((c) => c.dataset.key === event.key);
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else control.click();
});

for (const form of document.querySelectorAll("form[data-live]")) {
  form.addEventListener("change", () => {
    const url = `${form.getAttribute("action")}?${new URLSearchParams(new FormData(form))}`;
    history.replaceState(null, "", url);
    replaceFrom(url, form.dataset.live).catch(() => {});
  });
}

if (document.querySelector("[data-refresh]")) {
  const refresh = async () => {
    if (!document.hidden) await replaceFrom(location.href, "[data-refresh]").catch(() => {});
    setTimeout(refresh, 2000);
  };
  setTimeout(refresh, 2000);
}
