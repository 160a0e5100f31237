// One case on one screen: the right eye, then the left, each with all of its photographs.
import { caseHead, eyeWords, photoWords } from "case_words";
import { el } from "dom";
import { Viewer } from "viewer";
import { eyeName, sentence } from "words";

const GESTURE_MS = 300;

// Lay an eye's photographs out in as many columns as makes them largest.
function arrange(grid) {
  const { clientWidth, clientHeight, childElementCount: count } = grid;
  const side = (columns) => Math.min(clientWidth / columns, clientHeight / Math.ceil(count / columns));
  let best = 1;
  for (let columns = 2; columns <= count; columns++) if (side(columns) > side(best)) best = columns;
  grid.style.setProperty("--columns", best);
}

export class CaseView {
  // `earlier` is a view of the same case, whose zoom is kept. With `scrolls`, a plain wheel is the page's.
  constructor(item, { earlier = null, scrolls = false, onPoint = null, onActivate = null } = {}) {
    this.item = item;
    this.onActivate = onActivate;
    this.photos = item.eyes.flatMap((eye) => eye.photos);
    this.viewers = new Map(this.photos.filter((photo) => photo.stem).map((photo) => {
      const kept = earlier?.viewers.get(photo.id);
      return [photo.id, kept && !kept.photo.answer === !photo.answer ? kept : new Viewer(photo)];
    }));
    this.figures = new Map();
    this.point = onPoint ?? ((id) => this.activate(id));
    this.resizing = new ResizeObserver((entries) => entries.forEach(({ target }) => arrange(target)));
    const several = item.eyes.some((eye) => eye.photos.length > 1);
    this.eyes = el("div", { class: several ? "eyes several" : "eyes" }, item.eyes.map((eye) => this.eyePanel(eye)));
    this.eyes.onwheel = (event) => this.wheel(event, scrolls);
    this.node = el("section", { class: "case" }, caseHead(item), this.eyes);
  }

  eyePanel(eye) {
    const pictured = eye.photos.find((photo) => photo.stem);
    const grid = el("div", { class: "photos" }, eye.photos.map((photo) => this.figure(photo)),
      !eye.photos.length && el("p", { class: "absent" }, "No photograph"));
    this.resizing.observe(grid);
    const panel = el("section", { class: `eye ${eye.eye || "loose"}${pictured ? "" : " bare"}` },
      el("div", { class: "title" }, el("h3", {}, eyeName(eye.eye))), grid,
      el("div", { class: "said" }, eyeWords(eye)));
    // On release, as activating can move the photographs from under a pointer that is about to drag.
    panel.onpointerup = (event) => {
      if (pictured) this.point(this.idAt(event) ?? (panel.matches(".active") ? this.active : pictured.id));
    };
    return panel;
  }

  figure(photo) {
    const viewer = this.viewers.get(photo.id);
    const absent = (words) => el("p", { class: "absent" }, words);
    const figure = el("figure", { class: "photo" },
      viewer?.node ?? absent(sentence(photo.fault) || "No picture was kept"),
      el("figcaption", {}, photoWords(viewer ? photo : { name: photo.name })));
    viewer?.shown.then((isShown) => isShown || viewer.node.replaceWith(absent("This photograph cannot be shown")));
    this.figures.set(photo.id, figure);
    return figure;
  }

  idAt(event) {
    return [...this.viewers].find(([, viewer]) => viewer.node.contains(event.target))?.[0];
  }

  // One turn of the wheel stays with its photograph, though the eye grows under the pointer.
  wheel(event, scrolls) {
    const id = event.timeStamp - this.wheeled?.at < GESTURE_MS ? this.wheeled.id : this.idAt(event);
    const viewer = this.viewers.get(id);
    if (!viewer || (scrolls && viewer.zoom === 1 && !event.ctrlKey)) return;
    event.preventDefault();
    this.wheeled = { id, at: event.timeStamp };
    viewer.zoomBy(Math.exp(-event.deltaY / 400), event);
    if (id !== this.active) this.point(id);
  }

  get viewer() {
    return this.viewers.get(this.active);
  }

  // Resolves once every picture is on the screen, or has failed.
  get shown() {
    return Promise.all([...this.viewers.values()].map((viewer) => viewer.shown));
  }

  activate(id) {
    this.active = this.viewers.has(id) ? id : this.viewers.keys().next().value;
    for (const [shown, figure] of this.figures) figure.classList.toggle("active", shown === this.active);
    for (const panel of this.eyes.children) panel.classList.toggle("active", !!panel.querySelector(".photo.active"));
    this.onActivate?.(this);
  }

  step(by) {
    const ids = [...this.viewers.keys()];
    this.activate(ids[ids.indexOf(this.active) + by] ?? this.active);
  }

  fit() {
    for (const viewer of this.viewers.values()) viewer.fit();
  }

  close() {
    this.resizing.disconnect();
  }
}
