// The note field. What is typed belongs to the eye that was active when the typing began.
import { act, isBusy } from "actions";
import { inputOf } from "dom";
import { noteOf, saveNote } from "grading";
import { opened } from "opened";
import { eyeName } from "words";

const input = inputOf("note");
let editing = null;
let clickHasEnded = Promise.resolve();

document.addEventListener("pointerdown", () => {
  clickHasEnded = new Promise((resolve) => {
    for (const kind of ["pointerup", "pointercancel"]) addEventListener(kind, () => setTimeout(resolve), { once: true });
  });
}, { capture: true });

function draw() {
  if (editing) return;
  const { eye } = opened;
  input.disabled = !eye;
  input.value = eye ? noteOf(eye) : "";
  input.placeholder = eye ? `Note on ${eye.eye ? `the ${eyeName(eye.eye).toLowerCase()}` : "this photograph"}, for the report` : "";
}

input.onfocus = () => {
  const own = editing = { eye: opened.eye, text: "" };
  if (!isBusy()) return;
  // A grade is still being saved, after which another eye will be active.
  input.value = "";
  act(() => {
    own.eye = opened.eye;
    const earlier = own.eye ? noteOf(own.eye) : "";
    if (editing === own) input.value = earlier + input.value;
    else own.text = earlier + own.text;
  });
};

input.onblur = () => {
  const own = editing;
  own.text = input.value;
  editing = null;
  act(async () => {
    await clickHasEnded; // Saving draws the buttons anew, which would lose a click on one.
    if (own.eye && own.text.trim() !== own.eye.note) await saveNote(own.eye, own.text);
    draw();
  });
};

input.onkeydown = (event) => {
  if (event.isComposing || !["Enter", "Escape", "ArrowDown", "ArrowUp"].includes(event.key)) return;
  input.blur();
};
window.onbeforeunload = (event) => {
  if (editing?.eye && input.value.trim() !== editing.eye.note) event.preventDefault();
};
opened.addEventListener("activated", draw);

export const isWritingNote = () => Boolean(editing);
export const writeNote = () => input.focus();
