// Put right whose photographs these are, of which visit, and of which eye.
import { say } from "actions";
import { field, fillIn } from "dialogs";
import { el, soft } from "dom";
import { opened } from "opened";
import { decide } from "saving";
import { eyeName } from "words";

const OTHER = { right: "left", left: "right", "": "" };

function photoRow({ id, name, stem, eye }) {
  return el("tr", {},
    el("td", {}, el("input", { type: "checkbox", name: "moved", value: id, checked: "", "aria-label": `File ${name} so` })),
    el("td", {}, stem && el("img", { src: `${stem}.jpg`, alt: "" })), el("td", {}, name),
    el("td", {}, el("select", { name: `eye-${id}`, "aria-label": `Eye of ${name}` }, Object.keys(OTHER).map((value) =>
      el("option", { value, selected: value === eye ? "" : null }, eyeName(value))))));
}

function swap(event) {
  for (const select of event.target.closest("form").querySelectorAll("select")) select.value = OTHER[select.value];
}

export async function correctIdentity() {
  const { item } = opened;
  const photos = item.eyes.flatMap(({ eye, photos: own }) => own.map((photo) => ({ ...photo, eye })));
  const shownId = item.person && item.title;
  const content = [
    el("div", { class: "columns" },
      field("Person's id", { name: "person", value: shownId, maxlength: 500, autofocus: "" }),
      field("Visit", { name: "visit", value: item.visit, maxlength: 200, placeholder: "As 2025-06-30" })),
    soft("The ticked photographs get this person and visit. They join whoever has that id, as the list shows it."),
    el("table", {}, photos.map(photoRow)),
    el("div", {}, el("button", { type: "button", onclick: swap }, "Swap the eyes")),
    el("fieldset", {}, el("legend", {}, "To settle a doubt without changing anything"),
      el("label", {}, el("input", { type: "checkbox", name: "sure-of-eyes" }), " I have checked that each eye is as listed"),
      el("label", {}, el("input", { type: "checkbox", name: "sure-of-person" }), " I have checked who this is")),
  ];
  const saved = await fillIn("Whose photographs are these?", content, "Save", (form) => {
    const changed = (name, old) => (form.get(name).trim() === old && !form.has(`sure-of-${name}`) ? null : form.get(name));
    const eyes = photos.map(({ id, eye }) => [id, form.get(`eye-${id}`), eye]).filter(([, now, old]) => now !== old || (now && form.has("sure-of-eyes")));
    const moved = form.getAll("moved").map(Number);
    return decide("identity", {
      version: item.version, photos: moved, person: changed("person", shownId), visit: changed("visit", item.visit), eyes: Object.fromEntries(eyes),
    });
  });
  if (!saved?.reviews.length) return;
  await opened.open(saved.key);
  say("Saved the correction.");
}
