// Keys press the control that has them as its `data-key`. None is a letter: on Teach, those start typing a category.

const controlOf = (key) => [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key === key);

function press(control) {
  if (control.matches("input, textarea")) {
    control.closest("details")?.setAttribute("open", "");
    control.focus();
    control.select();
  } else if (!control.closest("details:not([open])")) control.click();
}

document.addEventListener("keydown", (event) => {
  const isUndo = (event.ctrlKey || event.metaKey) && event.key === "z";
  if (((event.ctrlKey || event.metaKey) && !isUndo) || event.altKey || event.isComposing) return;
  if (event.key === "Enter" && !event.shiftKey && event.target.matches("[data-submits]")) {
    event.preventDefault();
    event.target.form.requestSubmit(event.target.form.querySelector("button"));
  }
  const key = isUndo ? "ArrowLeft" : event.key;
  // A list of options has a use for the arrows alone, and an empty box for none of the shortcuts but digits.
  const isFree = key.startsWith("Arrow") ? event.target.matches("#typed:placeholder-shown") : event.target.matches(".picker select");
  if ((event.target.matches("input, select, textarea") && !isFree) || event.repeat) return;
  if (controlOf(key)) {
    event.preventDefault();
    press(controlOf(key));
  } else if (/^\p{L}$/u.test(key)) document.querySelector("[data-current] #typed")?.focus(); // the letter then lands there
});
