// Follow the record while the page is open: people arrive, others review, and deliveries fail.
import { act, isBusy, say } from "actions";
import { byId, onAnnounced } from "dom";
import { isWritingNote } from "note";
import { opened } from "opened";
import { choose } from "queues";
import { get } from "server";
import { counted } from "words";
import { worklist } from "worklist";

const EVERY_MS = 2000;
let checked = null;

// Another tab's grades are not fetched: they come up, with a question, when this tab saves anything.
async function follow() {
  const token = String(await get("change-token"));
  if (token !== String(worklist.page.change_token)) await worklist.refresh();
  if (token === checked || isBusy() || isWritingNote()) return;
  checked = token;
  const { item } = opened;
  if (!await opened.hasNewPhotographs().catch(() => false)) return;
  act(async () => {
    if (opened.item !== item || opened.back) return;
    await opened.open(item.key);
    say(`The photographs of ${item.title} have changed.`);
  });
}

export async function keepFollowing() {
  byId("offline").hidden = await follow().then(() => true, (error) => Boolean(error.status));
  setTimeout(keepFollowing, EVERY_MS);
}

onAnnounced(worklist, "drawn", ({ change_token: [, failed] }) => {
  byId("undelivered").textContent = `${counted(failed, "report")} not delivered`;
  byId("undelivered").hidden = !failed;
});
byId("undelivered").onclick = () => act(() => choose("undelivered"));
