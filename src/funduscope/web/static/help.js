import { show } from "dialogs";
import { el } from "dom";
import { model } from "words";

const KEYS = [
  [`0 … ${Math.min(9, model.classes.length - 1)}`, "Grade the active eye, and move on"], ["↓ ↑", "Next or previous case"],
  ["U", "Mark it ungradable"], ["→ ←", "Next or previous photograph"],
  ["C", "Confirm the model's grade"], ["P", "Previous visit; Esc comes back"],
  ["M D", "Mark macular oedema, or another disease"], ["E R", "Evidence, or the red-free view"],
  ["N", "Write a note on the active eye"], ["J F", "Jump to the next region, or fit"],
  ["O", "Set the outcome and its urgency, or ask for a retake"], ["+ -", "Zoom; Shift and an arrow pans"],
  ["W", "Settle a doubt, or correct the person, visit or eye"], ["I", "The model's whole answer"],
  ["Z", "Undo this tab's last decision"], ["/", "Find a person or a file"],
  ["H", "The case's history, where any change can be undone"], ["B", "Hide the model's answers until you have graded"],
  ["A", "Add photographs, as dropping them does"], ["L T", "Hide the list, or change the theme"],
];

export const showKeys = () => show("Keys", el("dl", { class: "key-list" }, KEYS.map(([keys, words]) => [
  el("dt", {}, keys.split(" ").map((key) => (key === "…" ? " to " : el("kbd", {}, key)))), el("dd", {}, words),
])));
