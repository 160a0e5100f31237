// The case that is open, and which of its eyes is active.
import { act, noteChange } from "actions";
import { CaseView } from "case_view";
import { byId, el, fill } from "dom";
import { get } from "server";
import { preload } from "viewer";
import { worklist } from "worklist";

const ORIGINAL_AFTER_MS = 150;
const photoIds = (item) => String(item.eyes.map(({ eye, photos }) => [eye, photos.map((photo) => photo.id)]));

class Opened extends EventTarget {
  item = null;
  view = null;
  // How many visits back the screen is. Only the case itself, at 0, can be graded.
  back = 0;

  // What a grade would be given to: an eye, or one photograph of an unknown eye.
  get eye() {
    return this.back ? undefined : this.item?.to_grade.find((eye) => eye.photos.includes(this.view.active));
  }

  async open(key, photo) {
    const item = await get(`cases/${key}`);
    const isSame = key === this.item?.key && !this.back;
    const isNews = !isSame || photoIds(item) !== photoIds(this.item);
    const waiting = item.to_grade.find((eye) => !eye.graded) ?? item.to_grade[0];
    Object.assign(this, { item, back: 0 });
    worklist.moveTo(key);
    await this.show(item, photo ?? (isNews ? waiting?.photos[0] : this.view.active), isSame);
    if (isNews) noteChange();
    // Now, while the reviewer looks, and not just as their next key needs the record.
    worklist.refresh().then(() => isSame || preloadNext()).catch(() => {});
  }

  async stepBack() {
    if (this.back === this.item.earlier) return this.comeBack();
    const item = await get(`cases/${this.item.key}/earlier/${this.back}`);
    const { eye } = this.view.item.eyes.find(({ photos }) => photos.some(({ id }) => id === this.view.active)) ?? {};
    if (!this.back++) this.left = this.view.active;
    await this.show(item, item.eyes.find((other) => other.eye === eye)?.photos[0]?.id);
  }

  comeBack() {
    return this.back && this.open(this.item.key, this.left);
  }

  show(item, photo, keepsZoom) {
    this.view?.close();
    this.view = new CaseView(item, {
      earlier: keepsZoom ? this.view : null,
      onPoint: (id) => {
        byId("note").blur();
        act(() => this.view.viewers.has(id) && this.view.activate(id));
      },
      onActivate: (view) => {
        this.dispatchEvent(new Event("activated"));
        clearTimeout(this.timer);
        this.timer = setTimeout(() => loadOriginals(view), ORIGINAL_AFTER_MS);
      },
    });
    fill(byId("case"), this.view.node);
    this.dispatchEvent(new Event("shown"));
    this.view.activate(photo);
    return this.view.shown;
  }

  close() {
    this.view?.close();
    Object.assign(this, { item: null, view: null, back: 0 });
    fill(byId("case"), el("div", { class: "welcome" },
      el("h2", {}, "Press ↓ to open the first case"), "A digit grades the active eye, right and then left."));
    this.dispatchEvent(new Event("activated"));
  }

  async hasNewPhotographs() {
    const { item } = this;
    return Boolean(item) && photoIds(await get(`cases/${item.key}/plain`)) !== photoIds(item);
  }
}

// Only its pictures: fetching its answer would count as having seen it.
async function preloadNext() {
  const key = worklist.neighbour(1, true);
  if (key) preload((await get(`cases/${key}/plain`)).eyes.flatMap((eye) => eye.photos));
}

function loadOriginals(view) {
  for (const [id, viewer] of view.viewers) {
    const figure = view.figures.get(id);
    if (!figure.closest(".eye.active")) continue;
    viewer.loadOriginal().then((isThere) => {
      if (!isThere) figure.querySelector(".name").textContent = `${viewer.photo.name} (small copy: the original has gone)`;
    });
  }
}

export const opened = new Opened();
