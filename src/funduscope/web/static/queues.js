// Choose a list, draw the blind sample, take a second reader's queue, or go blind altogether.
import { act, say } from "actions";
import { field, fillIn } from "dialogs";
import { buttonFor, byId, el, fill, inputOf, onAnnounced, soft } from "dom";
import { opened } from "opened";
import { post } from "server";
import { counted } from "words";
import { worklist } from "worklist";

const TOOLS = {
  sample: ["Draw cases at random", drawSample, "Grade these to measure the model on your camera."],
  second: ["Take a queue", takeQueue, "Grade what others have graded, without their answers."],
};

// No case opens by itself, as that would show its answer unasked.
export function relist(view) {
  opened.close();
  return worklist.restart(view);
}

export function choose(view) {
  inputOf("search").value = "";
  return relist(view);
}

async function drawSample() {
  const answer = await fillIn("Draw a random blind sample", [
    el("p", {}, "Cleared eyes are drawn too. The model's answer on these people stays hidden, in every list, until they are graded."),
    field("Number of cases", { type: "number", name: "size", value: 100, min: 1, required: "", autofocus: "" }),
  ], "Draw", (form) => post("sample", { size: Number(form.get("size")) }));
  if (!answer) return;
  await relist();
  const read = answer.drawn - answer.unread;
  say(`Drew ${counted(answer.drawn, "case")}.${read ? ` Of those, ${read} had been graded before.` : ""}`);
}

async function takeQueue() {
  const answer = await fillIn("Take a second reader's queue", [
    el("p", {}, "It holds all referrals that someone else has graded, and a random share of their other cases. "
      + "You see neither their answer nor the model's until yours is in."),
    field("Share of the other cases, in per cent", { type: "number", name: "share", value: 10, min: 0, max: 100, required: "", autofocus: "" }),
  ], "Take", (form) => post("second", { share: form.get("share") / 100 }));
  if (!answer) return;
  await relist();
  say(answer.taken ? `Took ${counted(answer.taken, "case")}.` : "No case is waiting. You cannot be the second reader of your own grades.");
}

export async function toggleBlind() {
  await post("blind", !worklist.page.blind);
  await relist();
  say(worklist.page.blind ? "The model's answer is hidden on every case until it is graded." : "The model's answers are shown.");
}

onAnnounced(worklist, "drawn", (page) => {
  const [words, action, about] = (!worklist.search && TOOLS[worklist.view]) || [];
  fill(byId("queue-tools"), soft(about), el("button", { onclick: () => act(action) }, words)).hidden = !action;
  buttonFor("b").setAttribute("aria-pressed", page.blind);
});
