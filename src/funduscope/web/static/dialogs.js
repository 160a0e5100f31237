// Questions and forms. A control with `data-press` answers to that key.
import { noteChange } from "actions";
import { el, soft } from "dom";
import { isShortcut, isTyping, keyOf } from "keys";

// Resolves, once it has closed, to the value of the button that closed it, or to "".
function open(kind, title, content, buttons, onsubmit) {
  const form = el("form", { method: "dialog", onsubmit }, el("h2", {}, title), content,
    el("p", { role: "alert" }), el("div", { class: "row buttons" }, buttons));
  const dialog = el("dialog", { class: kind, "aria-label": title, tabindex: -1 }, form);
  dialog.onkeydown = (event) => {
    const control = [...dialog.querySelectorAll("[data-press]")].find((button) => button.dataset.press === keyOf(event));
    if (!control || isTyping() || isShortcut(event) || event.repeat) return;
    event.preventDefault();
    control.focus();
    control.click();
  };
  // What is being saved can no longer be cancelled.
  dialog.oncancel = () => dialog.ariaBusy !== "true";
  document.body.append(dialog);
  dialog.showModal();
  // No answer is given by a stray Space or Enter.
  const first = dialog.querySelector("[autofocus]") ?? dialog;
  first.focus();
  first.select?.();
  dialog.scrollTop = 0;
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      noteChange();
      resolve(dialog.returnValue);
    };
  });
}

const closer = (words) => el("button", { type: "button", onclick: (event) => event.target.closest("dialog").close() },
  el("kbd", {}, "Esc"), ` ${words}`);

const choiceButtons = (choices, attribute) => Object.entries(choices).map(([key, words]) =>
  el("button", { value: key, [attribute]: key }, el("kbd", {}, key.toUpperCase()), ` ${words}`));

// `choices` gives the words for each key. The question keeps clear of the photographs.
export const ask = (title, text, choices) =>
  open("low", title, el("p", {}, text), [...choiceButtons(choices, "data-press"), closer("Cancel")]);

// For a question that may come up while someone types on. It takes one key alone, and then Enter.
export function askCarefully(title, content, choices) {
  const buttons = choiceButtons(choices, "data-pick");
  const hint = soft("Press its key, then Enter.");
  const answer = open("low", title, content, [hint, ...buttons, closer("Cancel")]);
  const dialog = hint.closest("dialog");
  let typed = [];
  dialog.addEventListener("keydown", (event) => {
    if (isShortcut(event) || !(event.key.length === 1 || event.key === "Enter")) return;
    if (event.key === "Enter" && !typed.length) return; // A button that was reached with Tab.
    event.preventDefault();
    const picked = () => typed.length === 1 && buttons.find((button) => button.value === typed[0]);
    if (event.key === "Enter" && picked()) return picked().click();
    typed = event.key === "Enter" ? [] : [...typed, keyOf(event)];
    for (const button of buttons) button.classList.toggle("main", button === picked());
    hint.textContent = typed.length && !picked() ? "That is no answer. Press Enter to begin again." : "Press its key, then Enter.";
  });
  return answer;
}

export const show = (title, content) => open("wide", title, content, closer("Close"));

// The form stays open, with what was typed, until `save` has succeeded. Resolves to what that gave.
export async function fillIn(title, content, verb, save) {
  let result = null;
  const buttons = [closer("Cancel"), el("button", { class: "main" }, verb)];
  await open("", title, content, buttons, async (event) => {
    const form = event.target, dialog = form.closest("dialog");
    event.preventDefault();
    if (dialog.ariaBusy === "true") return;
    dialog.ariaBusy = true;
    try {
      result = await save(new FormData(form));
      dialog.close();
    } catch (error) {
      form.querySelector('[role="alert"]').textContent = error.message;
    }
    dialog.ariaBusy = false;
  });
  return result;
}

export const field = (label, attributes) =>
  el("label", { class: "field" }, el("span", {}, label), el("input", { type: "text", autocomplete: "off", ...attributes }));
