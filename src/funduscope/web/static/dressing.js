// What the review page adds to the case's layout: whose turn it is, what has been said, and the buttons.
import { byId, el, fill, soft } from "dom";
import { opened } from "opened";
import { eyeName, gradeName, model, sentence } from "words";

const STAGES = { second: "Second reading", arbitration: "Arbiter's word" };
export const FINDINGS = { oedema: ["M", "macular oedema"], other: ["D", "other disease"] };

const button = (key, words, attributes = {}) =>
  el("button", { "data-key": key.toLowerCase(), ...attributes }, key.length === 1 && el("kbd", {}, key), ` ${words}`);
const unless = (isEnabled) => ({ disabled: isEnabled ? null : "" });

function dressCase() {
  const { item, view, back } = opened;
  const stage = back ? "Earlier visit" : [STAGES[item.stage], item.hidden && (item.blind ? "Blind" : "Answer hidden")].filter(Boolean).join(" · ");
  view.node.classList.toggle("earlier", back > 0);
  view.node.querySelector("h2").after(stage && el("span", { class: "chip stage-name" }, stage));
  view.node.querySelector(".head").append(el("div", { class: "actions screen-only" },
    button("P", back && back === item.earlier ? "Back to this visit" : "Previous visit", unless(item.earlier)),
    button("I", "Model", unless(!view.item.hidden)),
    !back && [button("O", "Outcome"), button("W", "Whose", unless(view.photos.length || item.doubts.length)), button("H", "History")]));
  if (back) return;
  const remarks = [
    ...item.undelivered.map((words) => `Not delivered to ${words}`),
    item.doubts.length && "Press W to see both sides, and to settle the filing",
    item.was_reader && "You were one of this case's two readers, so someone else should arbitrate",
    item.locked && "This visit is hidden until the person's other visit has had its blind grade",
    item.hidden && !item.blind && !item.locked && "You have seen this case's answer before, so your grade will not count as blind",
  ];
  view.node.querySelector(".remarks").append(...remarks.filter(Boolean).map((words) => el("span", { class: "attention" }, words)));
  for (const eye of item.to_grade) dressEye(eye, view.figures.get(eye.photos[0]));
}

function dressEye(eye, figure) {
  const place = eye.eye ? figure.closest(".eye").querySelector(".title") : figure.querySelector("figcaption");
  const marked = Object.keys(FINDINGS).filter((name) => eye.marks[name]).map((name) => FINDINGS[name][1]);
  const given = [eye.graded && `✓ ${gradeName(eye.grade)}`, ...marked].filter(Boolean);
  if (given.length) place.append(el("span", { class: "given" }, given.join(", ")));
  if (opened.item.hidden && eye.note) figure.closest(".eye").querySelector(".said").append(el("p", {}, `“${eye.note}”`));
}

function drawChoices() {
  const { item, eye, back } = opened;
  byId("bar").hidden = !item;
  fill(byId("findings"), eye && model.is_fundus && Object.entries(FINDINGS).map(([name, [key, words]]) =>
    button(key, sentence(words), { class: eye.questions.includes(name) ? "flagged" : null, "aria-pressed": eye.marks[name] })));
  if (!item) return;
  if (back) return fill(byId("choices"), soft("An earlier visit is not graded here. Press Esc to go back to this one."));
  if (!eye) {
    return fill(byId("choices"), soft("There is no photograph to grade."),
      item.outcome?.retake && button("C", `Confirm: ${item.outcome.retake.toLowerCase()}`), button("O", "Set the outcome"));
  }
  const grade = (key, value) => button(key, gradeName(value), { "aria-pressed": eye.graded && eye.grade === value });
  fill(byId("choices"),
    el("span", { class: "target" }, eye.eye || !model.is_fundus ? eyeName(eye.eye) : "This photograph"),
    model.classes.map((_, value) => grade(String(value), value)), grade("U", null),
    button("C", "Confirm", { title: confirmHint(eye), ...unless(eye.confirm) }));
}

export function confirmHint({ confirm }) {
  if (opened.item.hidden) return "The model's answer is hidden, so there is nothing to confirm. Give a grade.";
  if (!confirm) return "Confirming this grade would clear an eye that the model does not clear. Give a grade.";
  return `Confirm the model's ${gradeName(confirm.grade)}${confirm.oedema ? ", with oedema" : ""}`;
}

opened.addEventListener("shown", dressCase);
opened.addEventListener("activated", drawChoices);
