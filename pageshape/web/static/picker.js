// Choosing a category by typing: the list narrows, the arrows mark a row, and Enter takes it.

import { showAnswer } from "./actions.js";
import { ask, doneWorking, say } from "./status.js";

const box = () => document.querySelector("#typed");
const rows = () => [...document.querySelectorAll(".choices > li")];
const marked = () => document.querySelector(".choices > .marked");
const plain = (text) => text.normalize("NFKC").toLowerCase().trim().replace(/\s+/g, " ");

/** Whether a letter is missing, extra, wrong or swapped. Short names and numbers differ so on purpose. */
function isSlip(typed, name) {
  if (typed.length < 4 || /\d/.test(typed + name)) return false;
  const at = [...typed].findIndex((letter, place) => letter !== name[place]);
  const [ours, theirs] = [typed.slice(at), name.slice(at)];
  const swapped = ours[1] + ours[0] + ours.slice(2);
  return [ours.slice(1), swapped].includes(theirs) || [ours, ours.slice(1)].includes(theirs.slice(1));
}

/** The lower the better. A new category comes after the names and search words that fit, and before the descriptions that do. */
function fit(row, typed) {
  const name = row.dataset.id;
  const hasWord = (text) => ` ${plain(text)}`.includes(` ${typed}`);
  if (!name) return typed && !rows().some((one) => one.dataset.id === typed) ? 3 : null;
  if (!typed || name === typed) return 0;
  if (name.startsWith(typed)) return 1;
  const isSynonym = row.dataset.words.split(",").some((words) => [words, `${words}s`].includes(typed));
  if (hasWord(name) || isSlip(typed, name) || isSynonym) return 2;
  return hasWord(row.querySelector(".description").textContent) ? 4 : null;
}

function mark(row) {
  marked()?.classList.remove("marked");
  row?.classList.add("marked");
  const name = row?.querySelector("button").value ?? "";
  document.querySelector("#marked").textContent = row && !row.dataset.id ? `New category ${name}` : name;
  if (row) row.parentElement.scrollTop = row.offsetTop - row.parentElement.clientHeight / 3;
}

const inOrder = () => rows().filter((row) => !row.hidden).sort((a, b) => a.style.order - b.style.order);

function narrow() {
  if (!box()) return;
  const typed = plain(box().value);
  for (const row of rows()) {
    const place = fit(row, typed);
    row.hidden = place === null;
    row.style.order = place ?? "";
    if (!row.dataset.id) row.querySelector("b span").textContent = row.querySelector("button").value = typed;
  }
  mark(typed ? inOrder()[0] : null);
}

async function preview(row) {
  const { url, reach } = Object.fromEntries(new FormData(box().form));
  say("Working out which pages would move…", "working");
  try {
    const { screen } = await ask(`/preview?${new URLSearchParams({ url, reach, category: row.querySelector("button").value })}`);
    doneWorking();
    if (!row.isConnected) return;
    document.querySelector("#preview").replaceChildren(...screen.querySelector("#preview").childNodes);
    document.querySelector("#preview").scrollIntoView({ block: "nearest" });
  } catch (error) {
    say(error.message, "bad");
  }
}

document.addEventListener("input", ({ target }) => {
  if (target !== box()) return;
  narrow();
  showAnswer();
});

document.addEventListener("keydown", (event) => {
  if (event.target !== box() || event.isComposing) return;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) mark(inOrder().at((inOrder().indexOf(marked()) + step) % inOrder().length));
  else if (event.key === "Enter" && event.shiftKey) marked() && preview(marked());
  else if (event.key === "Escape") clear();
  else return;
  event.preventDefault();
});

function clear() {
  box().value = "";
  box().blur();
  narrow();
}

document.addEventListener("keyup", ({ key }) => key === "Escape" && showAnswer());

// The button beside the box, which Enter presses, stands for the marked row.
document.addEventListener("click", (event) => {
  if (event.target.closest("[data-preview]")) {
    event.preventDefault();
    preview(event.target.closest("li"));
  } else if (event.target.matches("#typed + button")) {
    event.preventDefault();
    marked()?.querySelector("button").click();
  }
});

// Once a reach is picked with the mouse, the arrows skip and undo again.
document.addEventListener("pointerdown", ({ target }) => {
  if (target.matches(".picker select")) target.addEventListener("change", () => target.blur(), { once: true });
});
document.addEventListener("taken", () => box() && clear());
document.addEventListener("refused", ({ target, detail }) => {
  if (target !== box()?.form) return;
  box().value = detail.getAll("category").at(0);
  narrow();
});
document.addEventListener("morphed", () => box()?.value && !marked() && narrow());
