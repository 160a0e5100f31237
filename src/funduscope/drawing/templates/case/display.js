// How photographs are shown. It is all style on the body, so it holds from case to case.
import { buttonFor, byId, el, inputOf } from "dom";
import { model } from "words";

const { body, documentElement: root } = document;
const PAN = 0.2;

function toggle(key, name, pressedWith) {
  buttonFor(key).setAttribute("aria-pressed", String(body.classList.toggle(name) === pressedWith));
}

function toggleTheme() {
  const isDark = (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  root.dataset.theme = isDark ? "light" : "dark";
  // Local storage belongs to a port, and the port is new at each start.
  document.cookie = `funduscope-theme=${root.dataset.theme}; path=/; max-age=31536000; samesite=strict`;
}

function applyLayer() {
  body.style.setProperty("--layer", inputOf("layer").value);
  body.style.setProperty("--strength", inputOf("strength").value);
}

// `withView` runs its argument on the case that is shown.
export function displayKeys(withView) {
  const onPhoto = (action) => () => withView((view) => view.viewer && action(view.viewer));
  const zoomIn = onPhoto((viewer) => viewer.zoomBy(1.6));
  return {
    e: () => toggle("e", "no-evidence", false),
    r: () => toggle("r", "red-free", true),
    l: () => body.classList.toggle("no-list"),
    t: toggleTheme,
    "/": () => {
      body.classList.remove("no-list");
      byId("search").focus();
      inputOf("search").select();
    },
    j: onPhoto((viewer) => viewer.nextRegion()),
    f: () => withView((view) => view.fit()),
    "+": zoomIn,
    "=": zoomIn,
    "-": onPhoto((viewer) => viewer.zoomBy(1 / 1.6)),
    arrowright: () => withView((view) => view.step(1)),
    arrowleft: () => withView((view) => view.step(-1)),
    "shift+arrowleft": onPhoto((viewer) => viewer.pan(-PAN, 0)),
    "shift+arrowright": onPhoto((viewer) => viewer.pan(PAN, 0)),
    "shift+arrowup": onPhoto((viewer) => viewer.pan(0, -PAN)),
    "shift+arrowdown": onPhoto((viewer) => viewer.pan(0, PAN)),
  };
}

// With no value, a photograph shows its own layer: all disease, or else the class that it was given.
byId("layer").append(
  el("option", { value: "" }, model.has_disease_map ? "any disease" : "its own class"),
  ...model.classes.map((name, layer) => el("option", { value: layer }, name)));
byId("layer").oninput = byId("strength").oninput = applyLayer;
applyLayer();
buttonFor("e").setAttribute("aria-pressed", "true");
const [, theme] = document.cookie.match(/funduscope-theme=(light|dark)/) ?? [];
if (theme) root.dataset.theme = theme;
