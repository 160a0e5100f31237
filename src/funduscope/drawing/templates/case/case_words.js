// What is said about a case, above and below its photographs.
import { chip, el, soft } from "dom";
import { gradeName, model, percent, sentence, signature } from "words";

export function caseHead(item) {
  const { outcome } = item;
  const details = [
    item.visit && `Visit ${item.visit}`, item.name, item.born && `born ${item.born}`, item.accession && `accession ${item.accession}`,
  ];
  const remarks = outcome && [
    outcome.open && el("span", { class: "attention" }, outcome.open),
    outcome.retake && el("strong", {}, outcome.retake),
    outcome.reason && el("span", {}, sentence(outcome.reason)),
    outcome.doubts.map((words) => el("span", { class: "attention" }, sentence(words))),
    outcome.reviews.map((review) => reviewLine("span", review, review.role)),
  ];
  return el("div", { class: "head" },
    el("div", { class: "who" }, el("h2", { title: item.title }, item.title), chip(item.chip),
      outcome && soft(item.reviewed ? "✓ Reviewed" : "Not final"),
      soft(details.filter(Boolean).join(" · "))),
    el("div", { class: "remarks" }, ...remarks ?? []));
}

export function eyeWords({ outcome }) {
  if (!outcome) return [];
  const findings = outcome.findings.map(([name, presence]) =>
    el("span", { class: ["present", "possible"].includes(presence) ? presence : "soft" }, `${name}: ${presence}`));
  return [
    el("div", { class: "row" },
      el("span", {}, outcome.by_model && soft("Model: "), el("span", { class: "grade" }, sentence(outcome.grade))),
      chip(outcome.chip), findings),
    outcome.why && el("p", { class: "why" }, sentence(outcome.why)),
    ...outcome.reviews.map((review) => reviewLine("p", review, review.role)),
  ];
}

export function reviewLine(tag, review, lead) {
  return el(tag, { class: "verdict" }, `${lead}: `, el("strong", {}, review.words), " ", soft(signature(review)));
}

export function photoWords({ answer, doubts, made_up_for, name }) {
  const said = answer && [
    gradeName(answer.grade),
    model.thresholds && answer.p_referable != null && `${percent(answer.p_referable)} referable`,
    answer.grade === null && answer.reason.split(":")[0],
    answer.macula === false && "no macula",
    made_up_for && "since retaken",
  ];
  return [
    el("span", { class: "name" }, name),
    said && el("span", { class: "model" }, `Model: ${said.filter(Boolean).join(", ")}`),
    el("span", { class: "attention" }, sentence(doubts ?? "")),
  ];
}
