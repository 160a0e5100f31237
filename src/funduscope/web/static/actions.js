// Actions run one after another, so that a quick second key lands on the eye that follows.
import { byId } from "dom";

let queue = Promise.resolve();
let waiting = 0;
let changedAt = 0;

export const isBusy = () => waiting > 0;

export function act(action) {
  document.body.setAttribute("aria-busy", "true");
  waiting++;
  queue = queue.then(action).catch(complain).finally(() => document.body.setAttribute("aria-busy", String(--waiting > 0)));
  return queue;
}

// The screen now shows something else, which no earlier key can have been about.
export function noteChange() {
  changedAt = performance.now();
}

// For a key that records something. On a slow disk, people press again, and must not grade the next person unseen.
export const deciding = (action) => (event) => act(() => {
  if (event.timeStamp >= changedAt) return action();
  if (byId("problem").hidden) throw new Error("That key came before the screen had changed, so it was ignored.");
});

// A problem stays up until the reviewer's next move.
export function complain(error) {
  byId("problem").textContent = error.message;
  byId("problem").hidden = false;
  say("");
  noteChange();
}

export function say(text) {
  byId("message").textContent = text;
}

for (const kind of ["keydown", "pointerdown"]) {
  document.addEventListener(kind, () => { byId("problem").hidden = true; }, { capture: true });
}
