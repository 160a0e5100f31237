// Grade the active eye, and mark what else is in it.
import { say } from "actions";
import { askCarefully } from "dialogs";
import { el } from "dom";
import { FINDINGS, confirmHint } from "dressing";
import { opened } from "opened";
import { decide, moveOn } from "saving";
import { eyeName, gradeName } from "words";

// Notes that could not be saved, by their eye's photographs. They go with its next decision.
const unsaved = new Map();

export const noteOf = (eye) => unsaved.get(String(eye.photos)) ?? eye.note;
// A note that is still to be saved goes with whatever is said of its eye next.
const saidOf = (eye) => ({ photos: eye.photos, note: unsaved.get(String(eye.photos)) ?? null });

async function activeEye() {
  const { item, eye, back, view } = opened;
  if (!item) throw new Error("No case is open. Press ↓ for the first.");
  if (back) throw new Error("This is an earlier visit. Press Esc to go back to the one that you are grading.");
  if (!eye) throw new Error("There is no photograph to grade. Press O to set the outcome.");
  const shown = await Promise.all(eye.photos.map((id) => view.viewers.get(id).shown));
  if (shown.includes(false)) throw new Error("A photograph of this eye cannot be shown, so it cannot be graded. Press O to set the outcome.");
  return eye;
}

export async function grade(value, seen = {}) {
  const eye = await activeEye();
  const marks = { ...seen };
  for (const name of value === null ? [] : eye.questions.filter((finding) => !marks[finding])) {
    const answer = await askCarefully(`${eyeName(eye.eye)}: do you see ${FINDINGS[name][1]}?`,
      el("p", {}, `The model found signs of it. Your grade is ${gradeName(value)}.`), { y: "Yes, refer", n: "No" });
    if (!answer) return;
    marks[name] = answer === "y";
  }
  const { to_grade: eyes, key } = opened.item;
  const saved = await decide("grade", { ...saidOf(eye), marks, grade: value });
  if (!saved) return;
  unsaved.delete(String(eye.photos));
  const next = eyes.find((other) => other !== eye && !other.graded) ?? (eye.graded && eyes[eyes.indexOf(eye) + 1]);
  say(`Saved ${eyeName(eye.eye).toLowerCase()}: ${gradeName(value)}.`);
  await (next ? opened.open(key, next.photos[0]) : moveOn(saved));
}

export async function confirm() {
  const { item, back } = opened;
  if (item && !back && !item.to_grade.length && item.outcome?.retake) {
    const saved = await decide("outcome", { ...item.ruling, decision: item.ruling.decision === "refer" ? "refer" : "retake" });
    return saved && moveOn(saved);
  }
  const eye = await activeEye();
  if (!eye.confirm) throw new Error(confirmHint(eye));
  return grade(eye.confirm.grade, eye.confirm.oedema && !eye.marks.oedema ? { oedema: true } : {});
}

async function remark(eye, marks) {
  const saved = await decide("remark", { ...saidOf(eye), marks });
  unsaved.delete(String(eye.photos));
  if (saved) say("Saved.");
  await opened.open(opened.item.key);
}

export async function toggleFinding(name) {
  const eye = await activeEye();
  await remark(eye, { [name]: !eye.marks[name] });
}

export function saveNote(eye, note) {
  unsaved.set(String(eye.photos), note);
  return remark(eye, {});
}
