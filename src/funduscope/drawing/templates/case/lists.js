// The worklist's rows, and the buttons that choose which are listed.
import { byId, chip, el, fill, soft } from "dom";

export const OUTCOME_VIEWS = { refer: "Refer", review: "Unsure", retake: "Retake", "no-refer": "No referral" };

export function drawViews(names, counts, chosen, choose) {
  fill(byId("views"), Object.entries(names).map(([view, name]) =>
    el("button", { "data-view": view, "aria-pressed": view === chosen, onclick: () => choose(view) },
      name, " ", el("span", { class: "count" }, counts[view].toLocaleString()))));
}

export function drawRows(rows, open, empty) {
  fill(byId("worklist"), !rows.length && el("p", { class: "soft" }, empty), rows.map((row) => {
    const about = [row.visit, row.hidden ? "answer hidden" : row.about].filter(Boolean).join(" · ");
    const attributes = { class: row.reviewed ? "entry reviewed" : "entry", "data-case": row.key, tabindex: -1 };
    return el("button", { ...attributes, title: `${row.title} ${about}`, onclick: () => open(row.key) },
      el("strong", {}, row.reviewed && "✓ ", row.title), chip(row.chip), soft(about));
  }));
}

export function markRow(key) {
  byId("worklist").querySelector("[aria-current]")?.removeAttribute("aria-current");
  const button = byId("worklist").querySelector(`[data-case="${key}"]`);
  button?.setAttribute("aria-current", "true");
  return button;
}
