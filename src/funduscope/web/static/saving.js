// Send a decision on the open case, and take it back.
import { say } from "actions";
import { reviewLine } from "case_words";
import { askCarefully } from "dialogs";
import { el } from "dom";
import { opened } from "opened";
import { post } from "server";
import { worklist } from "worklist";

const made = [];

export function remember(reviews, key, photo = 0) {
  if (reviews.length) made.push({ reviews, case: key, photo });
}

// Resolves to the server's answer, or to nothing if the reviewer gives way to another tab.
export async function decide(what, said) {
  const { key, version } = opened.item;
  const photo = opened.view.active;
  try {
    const saved = await post(`cases/${key}/${what}`, { version, picked: worklist.search ? "search" : "worklist", ...said });
    remember(saved.reviews, saved.key ?? key, said.photos?.[0] ?? photo ?? opened.view.photos[0]?.id);
    return saved;
  } catch (error) {
    if (error.status === 409) await opened.open(key);
    if (!error.overtaken) throw error;
    const changes = error.overtaken.map((change) => reviewLine("p", change, change.undone ? `${change.about}, undone` : change.about));
    const choice = await askCarefully("This case was changed elsewhere meanwhile",
      [el("p", {}, "Yours has not been saved. These are its latest changes."), changes], { k: "Keep it so", s: "Save mine too" });
    return choice === "s" ? decide(what, { ...said, version: opened.item.version }) : null;
  }
}

// After a decision that may have finished the case.
export async function moveOn({ finished, row }) {
  const { key, title } = opened.item;
  if (!finished) return opened.open(key);
  worklist.finished.add(key);
  const next = await worklist.following(true);
  const outcome = [row?.chip?.words, row?.about].filter(Boolean).join(", ");
  say(`Saved ${title}${outcome && `: ${outcome}`}.${next ? "" : " That was the last of this list."}`);
  await opened.open(next ?? key);
}

export async function undo(change = made.at(-1)) {
  if (!change) throw new Error("There is nothing to undo in this tab. Press H for this case's earlier changes.");
  const forget = () => change === made.at(-1) && made.pop();
  const { key } = await post("undo", change).catch((error) => {
    if ([404, 409].includes(error.status)) forget(); // Or it would bar the way to earlier decisions.
    throw error;
  });
  forget();
  worklist.finished.delete(key);
  await opened.open(key, change.photo);
  say(`Undone, for ${opened.item.title}.`);
}
