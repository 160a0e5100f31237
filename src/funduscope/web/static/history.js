// Every change to the open case, with its author and time, and a way to undo each.
import { reviewLine } from "case_words";
import { show } from "dialogs";
import { el, soft } from "dom";
import { opened } from "opened";
import { undo } from "saving";
import { get } from "server";
import { signature } from "words";

export async function showHistory() {
  const { item, view } = opened;
  const changes = await get(`cases/${item.key}/history`);
  const rows = changes.map((change) => el("tr", { class: change.undone && "undone" },
    el("td", {}, reviewLine("span", change, change.about)),
    el("td", { class: "soft" }, change.role),
    el("td", {}, change.undone ? soft(`Undone by ${signature(change.undone)}`) : el("button", { value: change.id }, "Undo"))));
  const chosen = await show(`Changes to ${item.title}`, [
    rows.length ? el("table", {}, rows) : el("p", {}, "There is none to show."),
    item.hidden && soft("Other answers stay hidden until yours is in."),
  ]);
  if (chosen) await undo({ reviews: [Number(chosen)], case: item.key, photo: view.active ?? view.photos[0]?.id ?? 0 });
}
