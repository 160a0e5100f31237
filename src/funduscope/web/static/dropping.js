// Add photographs or folders that are dropped on the page. Grading goes on while they are sent.
import { act, complain, say } from "actions";
import { ask } from "dialogs";
import { byId, inputOf } from "dom";
import { isWritingNote } from "note";
import { opened } from "opened";
import { remember } from "saving";
import { post } from "server";
import { counted } from "words";
import { worklist } from "worklist";

const BATCH_FILES = 16, BATCH_BYTES = 200e6, MAX_FILE_BYTES = 1.5e9, MAX_RETAKES = 12;

async function filesIn(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((resolve, reject) => entry.file(resolve, reject))]];
  const reader = entry.createReader(), found = [];
  const readSome = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  for (let some = await readSome(); some.length; some = await readSome()) {
    for (const inner of some) found.push(await filesIn(inner));
  }
  return found.flat();
}

// Resolves to where the files go, or to nothing if the reviewer cancels.
async function askWhere(count, { people, known, eyes_named }) {
  const { item } = opened;
  if (item?.person && count <= MAX_RETAKES && people.length <= 1) {
    const isOther = people.length && people[0].toLowerCase() !== item.person.toLowerCase();
    const text = isOther ? `Take care: the name says ${people[0]}, and ${item.title} is on the screen.` : `A retake joins this visit of ${item.title}.`;
    const joining = eyes_named ? { a: `Add to ${item.title}` } : { r: `${item.title}, right eye`, l: `${item.title}, left eye` };
    const choice = await ask(`Whose ${count === 1 ? "photograph is this" : "photographs are these"}?`, text, { ...joining, s: "Someone else's" });
    if (choice !== "s") return choice && { case: item.key, eye: { r: "right", l: "left" }[choice] ?? "" };
    if (people.length && !isOther) return {};
  }
  if (!known.length) return {};
  const some = known.slice(0, 5).join(", ") + (known.length > 5 ? ` and ${known.length - 5} more` : "");
  const choice = await ask("Are these the same people?", `The results already hold someone with the id ${some}.`,
    { y: "Yes, the same", n: "No, others with the same id" });
  return choice && { same_people: choice === "y" };
}

function* batches(files) {
  let batch = [], bytes = 0;
  for (const file of files) {
    if (batch.length === BATCH_FILES || (batch.length && bytes + file[1].size > BATCH_BYTES)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(file);
    bytes += file[1].size;
  }
  yield batch;
}

async function send(files, filing) {
  const added = { keys: [], photos: [], reviews: [], strangers: [] };
  let sent = 0;
  for (const batch of batches(files)) {
    say(`Adding ${counted(files.length, "file")}: ${sent} done…`);
    const form = new FormData();
    for (const [name, file] of batch) form.append("photographs", file, name);
    const answer = await post(`drops/files?${new URLSearchParams(filing)}`, form).catch((error) => {
      throw new Error(`${error.message}${sent ? ` The first ${sent} of the ${files.length} files had been added.` : ""}`);
    });
    for (const name of Object.keys(added)) added[name].push(...answer[name]);
    sent += batch.length;
  }
  await post("drops/end");
  return added;
}

async function report({ keys, photos, reviews, strangers }, filing, wasOpen) {
  if (!keys.length) throw new Error("None of those files is a photograph.");
  if (filing.case) remember(reviews, filing.case);
  await worklist.refresh();
  // A long drop must not take away a case that the reviewer has turned to since.
  if (opened.item?.key === wasOpen && !isWritingNote() && (filing.case || new Set(keys).size === 1)) await opened.open(filing.case ?? keys[0], filing.case && photos[0]);
  say(`Added ${counted(keys.length, "photograph")}, in ${counted(new Set(keys).size, "case")}.`);
  if (strangers.length) throw new Error(`The header of ${strangers.join(", ")} names another patient, so it was filed under that id.`);
}

function add(reading) {
  act(async () => {
    const files = await reading;
    const tooLarge = files.find(([, file]) => file.size > MAX_FILE_BYTES);
    if (tooLarge) throw new Error(`${tooLarge[0]} is over 1.5 GB, which no photograph is. Nothing was added.`);
    if (!files.length) throw new Error("There is no file in what was dropped.");
    const plan = await post("drops", files.map(([name]) => name));
    const filing = await askWhere(files.length, plan);
    const wasOpen = opened.item?.key;
    if (filing) send(files, { ...filing, drop: plan.drop }).then((added) => act(() => report(added, filing, wasOpen)), complain);
  });
}

const named = (files) => [...files].map((file) => [file.name, file]);

document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.toggle("dropping", event.dataTransfer.types.includes("Files"));
};
document.ondragleave = () => document.body.classList.remove("dropping");
document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  const { items, files } = event.dataTransfer;
  const entries = [...items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  byId("note").blur();
  if (entries.some((entry) => entry.isDirectory)) add(Promise.all(entries.map(filesIn)).then((found) => found.flat()));
  else if (files.length) add(named(files));
};
const picker = inputOf("files");
picker.onchange = () => {
  if (picker.files.length) add(named(picker.files));
  picker.value = "";
};

export const pickFiles = () => picker.click();
