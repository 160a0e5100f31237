// Route keys, and clicks on the buttons that name a key, to one table of actions.
import { byId, targetOf } from "dom";

export const isTyping = () => document.activeElement.matches('select, [type="text"], [type="search"], [type="number"]');
export const isShortcut = (event) => event.ctrlKey || event.metaKey || event.altKey;

export function keyOf(event) {
  if (event.shiftKey && event.key.startsWith("Arrow")) return `shift+${event.key.toLowerCase()}`;
  return event.key.toLowerCase();
}

export function bindKeys(actions) {
  document.addEventListener("keydown", (event) => {
    if (targetOf(event).closest("dialog") || isShortcut(event)) return;
    const key = keyOf(event);
    if (event.target === byId("search") && ["arrowdown", "enter", "escape"].includes(key)) {
      targetOf(event).blur();
      if (key !== "escape") actions.arrowdown(event);
      return event.preventDefault();
    }
    if (isTyping() || !Object.hasOwn(actions, key)) return;
    event.preventDefault();
    // A held key must not grade the next eye too.
    if (!event.repeat || /arrow|[-+=]/.test(key)) actions[key](event);
  });
  document.addEventListener("click", (event) => {
    const button = targetOf(event).closest("button");
    if (!button || button.closest("dialog")) return;
    // Or a later Space or Enter would press it again.
    button.blur();
    actions[button.dataset.key]?.(event);
  });
  document.addEventListener("change", (event) => {
    if (targetOf(event).matches("footer select")) targetOf(event).blur();
  });
}
