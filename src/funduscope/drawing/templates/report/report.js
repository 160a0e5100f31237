import { answerCards } from "answers";
import { CaseView } from "case_view";
import { displayKeys } from "display";
import { byId, dataOf, el, fill, inputOf } from "dom";
import { FILTERS, search } from "finding";
import { bindKeys } from "keys";
import { OUTCOME_VIEWS, drawRows, drawViews, markRow } from "lists";

const PAGE = 100;
const cases = dataOf("cases");
const counts = Object.fromEntries(Object.entries(FILTERS).map(([name, test]) => [name, cases.filter(test).length]));
const names = { all: "All", ...OUTCOME_VIEWS, ...(counts.nobody && { nobody: "Nobody known" }) };
let filter = "all", matching = [], listed = 0, current = 0, view = null;

function select(index) {
  const item = matching[index];
  if (!item) return;
  current = index;
  if (index >= listed) showMore();
  markRow(item.key).scrollIntoView({ block: "nearest" });
  view?.close();
  view = new CaseView(item, { scrolls: true });
  // The eye that decides the case gets the room.
  const weight = ({ answer }) => (answer.decision === item.outcome.decision ? 10 : 0) + (answer.grade ?? 0);
  view.activate(view.photos.toSorted((a, b) => weight(b) - weight(a))[0]?.id);
  fill(byId("case"), view.node);
  fill(byId("answers"), el("h2", { class: "print-only" }, `${item.title} ${item.visit}`), answerCards(item));
  document.querySelector("main").scrollTop = 0;
}

function showMore() {
  listed += PAGE;
  drawRows(matching.slice(0, listed), (key) => select(matching.findIndex((item) => item.key === key)), "No case matches.");
  markRow(matching[current]?.key);
  byId("more").hidden = listed >= matching.length;
}

function list() {
  const text = inputOf("search").value.trim();
  matching = text ? search(cases, text) : cases.filter(FILTERS[filter]);
  drawViews(names, counts, text ? null : filter, (chosen) => {
    filter = chosen;
    inputOf("search").value = "";
    list();
  });
  listed = current = 0;
  fill(byId("case"), el("p", { class: "soft" }, "No case matches."));
  fill(byId("answers"));
  showMore();
  select(0);
}

byId("search").oninput = list;
byId("more").onclick = showMore;
bindKeys({
  ...displayKeys((action) => view && action(view)),
  arrowdown: (event) => select(event.key === "Enter" ? current : current + 1),
  arrowup: () => select(current - 1),
  p: () => print(),
});
list();
