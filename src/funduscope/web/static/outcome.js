// The reviewer's last word on a visit: its outcome, how urgent it is, a retake and a note.
import { say } from "actions";
import { field, fillIn } from "dialogs";
import { el } from "dom";
import { opened } from "opened";
import { decide, moveOn } from "saving";

const OUTCOMES = [
  ["G", "", "As the eyes' grades give it"], ["U", "refer urgent", "Refer urgently"], ["S", "refer soon", "Refer soon"],
  ["R", "refer routine", "Refer, routine"], ["T", "retake", "Retake"], ["C", "no-refer", "No referral"],
];
const RETAKES = [
  ["0", "any", "Whichever eye needs it"], ["1", "right", "The right eye"], ["2", "left", "The left eye"],
  ["3", "both", "Both eyes"], ["4", "", "Neither"],
];

function choices(legend, name, options, chosen) {
  return el("fieldset", {}, el("legend", {}, legend), options.map(([key, value, words]) => {
    const isChosen = value === chosen ? "" : null;
    const attributes = { type: "radio", name, value, checked: isChosen, autofocus: name === "outcome" ? isChosen : null };
    return el("label", {}, el("input", { ...attributes, "data-press": key.toLowerCase() }), " ", el("kbd", {}, key), ` ${words}`);
  }));
}

export async function setOutcome() {
  const { item } = opened;
  const { decision, urgency, retake, routine, note } = item.ruling;
  const content = [
    el("div", { class: "columns" },
      choices("Outcome", "outcome", OUTCOMES, decision === "refer" ? `refer ${urgency ?? "routine"}` : decision ?? ""),
      choices("Photograph again", "retake", RETAKES, retake ?? "any")),
    el("label", {}, el("input", { type: "checkbox", name: "routine", checked: routine ? "" : null, "data-press": "b" }), " ", el("kbd", {}, "B"),
      " Back to routine screening: the model may clear later visits, in spite of a referral"),
    item.doubts.length > 0 && el("p", { class: "attention" }, "The filing is in doubt. Setting an outcome settles that too."),
    field([el("kbd", {}, "N"), " Note, for the report"], { name: "note", maxlength: 2000, value: note, "data-press": "n" }),
  ];
  const saved = await fillIn(`The outcome for ${item.title}`, content, "Save", (form) => {
    const [decided, level] = form.get("outcome").split(" ");
    return decide("outcome", {
      decision: decided || null, urgency: level ?? null, retake: form.get("retake") === "any" ? null : form.get("retake"),
      routine: form.has("routine"), note: form.get("note"), version: item.version,
    });
  });
  if (!saved) return;
  say("Saved the outcome.");
  // Eyes that have no grade yet may still get one, so the case stays.
  await moveOn({ ...saved, finished: saved.finished && item.to_grade.every((eye) => eye.graded) });
}
