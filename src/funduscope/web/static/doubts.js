// Show both sides of each doubt about the filing, and settle one in a step.
import { say } from "actions";
import { show } from "dialogs";
import { el, soft } from "dom";
import { correctIdentity } from "identity";
import { opened } from "opened";
import { decide } from "saving";
import { counted, sentence } from "words";

const MAX_SHOWN = 4;

const picture = ({ stem, name, fault }, caption) => el("figure", {},
  stem ? el("img", { src: `${stem}.jpg`, alt: name }) : el("p", { class: "absent" }, sentence(fault) || "No picture"),
  el("figcaption", {}, el("strong", {}, caption), " ", soft(name)));
const titleOf = ({ title, visit }) => [title, visit].filter(Boolean).join(", ");

// The words of each answer. With them goes the photograph of the other side that is meant.
function answersTo({ remedy, others, shared_by }) {
  const people = [...new Map(others.map((other) => [other.title, other])).values()].slice(0, MAX_SHOWN);
  const remedies = {
    join: people.map((other) => ["join", `One person: file as ${other.title}`, other.photo.id]),
    part: [["part", "Two people: set this visit apart"]],
    adopt: people.map((other) => ["adopt", `It is theirs: add ${other.photo.name} to this visit`, other.photo.id]),
  };
  const confirm = remedy === "part" ? "One person: it is filed rightly" : "It is filed rightly";
  return [["confirm", shared_by > 1 ? `${confirm}, for all ${counted(shared_by, "id")} with this doubt` : confirm], ...remedies[remedy] ?? []];
}

export async function settleDoubts() {
  const { item, view } = opened;
  const offered = [];
  const button = (doubt, [answer, words, other = 0]) => {
    const key = String(offered.push({ doubt: doubt.key, answer, other }));
    return el("button", { value: key, "data-press": key }, key.length === 1 && el("kbd", {}, key), ` ${words}`);
  };
  const sections = item.doubts.map((doubt) => el("section", { class: "doubt" },
    el("h3", {}, sentence(doubt.words)),
    el("div", { class: "sides" },
      view.photos.filter(({ id }) => doubt.photos.includes(id) || !doubt.photos.length).slice(0, MAX_SHOWN).map((photo) => picture(photo, titleOf(item))),
      doubt.others.slice(0, MAX_SHOWN).map((other) => picture(other.photo, titleOf(other)))),
    el("div", { class: "row" }, answersTo(doubt).map((answer) => button(doubt, answer)))));
  const correct = view.photos.length > 0 && el("div", {}, el("button", { value: "w", "data-press": "w" }, el("kbd", {}, "W"), " Correct the person, visit or eye"));
  const chosen = await show(`The filing of ${item.title} is in doubt`, [sections, correct]);
  if (chosen === "w") return correctIdentity();
  const saved = chosen && await decide("doubt", offered[Number(chosen) - 1]);
  if (!saved) return;
  await opened.open(saved.key);
  say("Saved the filing.");
}
