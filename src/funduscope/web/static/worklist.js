// The list of cases. Rows that the reviewer has passed keep their places, and the rest follow the record.
import { byId, inputOf } from "dom";
import { OUTCOME_VIEWS, drawRows, drawViews, markRow } from "lists";
import { post } from "server";

const PAGE = 100;
const NAMES = {
  open: "To review", done: "Reviewed", ...OUTCOME_VIEWS, sample: "Blind sample", second: "Second read",
  arbitration: "Arbitration", all: "All", nobody: "Nobody known", undelivered: "Not delivered",
};
const RARE = ["nobody", "undelivered"];
const EMPTY = {
  open: "Nothing is waiting for review.", sample: "No case of the sample is waiting.",
  second: "Your queue is empty.", arbitration: "No two readers disagree.",
};

class Worklist extends EventTarget {
  view = Object.hasOwn(NAMES, location.hash.slice(1)) ? location.hash.slice(1) : "open";
  page = { rows: [] };
  keep = [];
  ahead = PAGE;
  current = null;
  finished = new Set();

  get search() {
    return inputOf("search").value.trim();
  }

  announce(name, detail) {
    this.dispatchEvent(new CustomEvent(name, { detail }));
  }

  restart(view = this.view) {
    Object.assign(this, { view, keep: [], ahead: PAGE, current: null, finished: new Set() });
    history.replaceState(null, "", `#${view}`);
    byId("worklist").parentElement.scrollTop = 0;
    return this.refresh();
  }

  // One request at a time. An answer to a question that has since changed is asked again.
  refresh() {
    this.isStale = true;
    this.loading ??= (async () => {
      while (this.isStale) {
        this.isStale = false;
        const { view, search, keep, ahead } = this;
        const page = await post("worklist", { view, search, keep, ahead });
        if (!this.isStale) this.draw(page);
      }
    })().finally(() => { this.loading = null; });
    return this.loading;
  }

  draw(page) {
    this.page = page;
    const names = Object.entries(NAMES).filter(([view]) => page.counts[view] || view === this.view || !RARE.includes(view));
    drawViews(Object.fromEntries(names), page.counts, this.search ? null : this.view, (view) => this.announce("choose", view));
    drawRows(page.rows, (key) => this.announce("open", key), (!this.search && EMPTY[this.view]) || "No case matches.");
    markRow(this.current);
    byId("more").hidden = !page.more;
    this.announce("drawn", page);
  }

  showMore() {
    this.ahead += PAGE;
    return this.refresh();
  }

  moveTo(key) {
    const keys = this.page.rows.map((row) => row.key);
    this.keep = [...new Set([...this.keep, ...keys.slice(0, keys.indexOf(key) + 1), key])];
    this.current = key;
    this.isStale ||= Boolean(this.loading);
    markRow(key)?.scrollIntoView({ block: "nearest" });
  }

  // The key of the row above or below. With `skipping`, past the cases that were finished here.
  neighbour(by, skipping = false) {
    const listed = new Set(this.page.rows.map((row) => row.key));
    const keys = [...new Set([...this.keep, ...listed])].filter((key) => key === this.current || listed.has(key));
    const index = keys.indexOf(this.current);
    if (by < 0) return keys[index - 1];
    return keys.slice(index + 1).find((key) => !(skipping && this.finished.has(key)));
  }

  async following(skipping) {
    if (!this.neighbour(1, skipping)) await this.refresh();
    return this.neighbour(1, skipping);
  }
}

export const worklist = new Worklist();
