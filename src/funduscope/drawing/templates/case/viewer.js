// One photograph with its evidence, to zoom and pan. Places are fractions of the square that the model saw.
import { el } from "dom";
import { model } from "words";

const MAX_ZOOM = 16, REGION_ZOOM = 4, MARKED = 5, PRELOADED = 24;
const preloaded = new Map();
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const inPercent = (places) => Object.entries(places).map(([name, value]) => `${name}:${value * 100}%`).join(";");
const pictureOf = (photo) => el("img", { class: "picture", src: `${photo.stem}.jpg`, alt: photo.name });

export function preload(photos) {
  preloaded.clear();
  for (const photo of photos.filter((each) => each.stem).slice(0, PRELOADED)) {
    preloaded.set(photo.stem, pictureOf(photo));
    preloaded.get(photo.stem).decode().catch(() => {});
  }
}

export class Viewer {
  x = 0.5;
  y = 0.5;
  zoom = 1;

  constructor(photo) {
    this.photo = photo;
    this.picture = preloaded.get(photo.stem) ?? pictureOf(photo);
    preloaded.delete(photo.stem);
    this.stage = el("div", { class: "stage" }, this.picture);
    this.node = el("div", { class: "viewport" }, this.stage);
    this.shown = this.picture.decode().then(() => true, () => false);
    this.marks = [];
    if (photo.answer) this.addEvidence(photo.answer);
    this.node.ondblclick = (event) => this.zoomBy(2, event);
    this.node.onpointerdown = (event) => this.node.setPointerCapture(event.pointerId);
    this.node.onpointermove = (event) => {
      if (event.buttons) this.pan(-event.movementX / this.side, -event.movementY / this.side);
    };
    this.fit();
  }

  get side() {
    return Math.min(this.node.clientWidth, this.node.clientHeight);
  }

  addEvidence({ maps, regions, fovea, grade }) {
    const layer = model.has_disease_map ? model.classes.length : grade;
    const overlays = maps.map((kind) =>
      el("div", { class: `overlay ${kind}` }, el("img", { src: `${this.photo.stem}.${kind}.png`, alt: "" })));
    const ring = maps.includes("oedema") && fovea
      && el("div", { class: "fovea", style: inPercent({ left: fovea[0], top: fovea[1] }) });
    this.marks = regions.map(([x, y, side], index) => el("div",
      { class: index < MARKED ? "mark leading" : "mark", style: inPercent({ left: x, top: y, width: side }) },
      `${index + 1}`));
    this.stage.append(el("div", { class: "evidence", style: `--own-layer:${layer}` }, overlays, ring), ...this.marks);
  }

  // Resolves to whether the full-size photograph could be had.
  loadOriginal() {
    const [left, top, width] = this.photo.original;
    const style = inPercent({ left, top, width });
    if (!this.original) {
      const image = el("img", { class: "original", src: `${this.photo.stem}.full.jpg`, alt: "", style });
      this.original = image.decode().then(() => this.picture.after(image)).then(() => true, () => false);
    }
    return this.original;
  }

  place(x, y, zoom) {
    const margin = 0.5 / zoom;
    Object.assign(this, { x: clamp(x, margin, 1 - margin), y: clamp(y, margin, 1 - margin), zoom });
    this.stage.style.transform = `scale(${zoom}) translate(${(0.5 - this.x) * 100}%, ${(0.5 - this.y) * 100}%)`;
    this.stage.style.setProperty("--zoom", zoom);
  }

  pan(across, down) {
    this.place(this.x + across / this.zoom, this.y + down / this.zoom, this.zoom);
  }

  // What is under the pointer stays there.
  zoomBy(factor, pointer) {
    const box = this.node.getBoundingClientRect();
    const isOver = pointer && this.node.contains(pointer.target);
    const across = isOver ? (pointer.clientX - box.x - box.width / 2) / this.side : 0;
    const down = isOver ? (pointer.clientY - box.y - box.height / 2) / this.side : 0;
    const zoom = clamp(this.zoom * factor, 1, MAX_ZOOM);
    const shift = 1 / this.zoom - 1 / zoom;
    this.place(this.x + across * shift, this.y + down * shift, zoom);
  }

  fit() {
    this.markRegion(-1);
    this.place(0.5, 0.5, 1);
  }

  nextRegion() {
    const [x, y] = this.photo.answer?.regions[this.region + 1] ?? [];
    if (x === undefined) return this.fit();
    this.markRegion(this.region + 1);
    this.place(x, y, REGION_ZOOM);
  }

  markRegion(region) {
    this.region = region;
    this.marks.forEach((mark, index) => mark.classList.toggle("current", index === region));
  }
}
