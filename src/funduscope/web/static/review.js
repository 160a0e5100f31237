// Which key does what, and the page's start.
import { act, deciding, isBusy, say } from "actions";
import { answerCards } from "answers";
import { show } from "dialogs";
import { displayKeys } from "display";
import { byId, onAnnounced } from "dom";
import { settleDoubts } from "doubts";
import { pickFiles } from "dropping";
import { confirm, grade, toggleFinding } from "grading";
import { showKeys } from "help";
import { showHistory } from "history";
import { correctIdentity } from "identity";
import { bindKeys } from "keys";
import { keepFollowing } from "live";
import { writeNote } from "note";
import { opened } from "opened";
import { setOutcome } from "outcome";
import { choose, relist, toggleBlind } from "queues";
import { undo } from "saving";
import { model } from "words";
import { worklist } from "worklist";

const onCase = (action) => deciding(() => opened.item && !opened.back && action());
const step = (find) => (event) => (event.repeat && isBusy()) || act(async () => turnTo(await find()));

function turnTo(key) {
  if (!key) return;
  say("");
  return opened.open(key);
}

bindKeys({
  ...displayKeys((action) => act(() => opened.view && action(opened.view))),
  ...Object.fromEntries(model.classes.map((_, value) => [value, deciding(() => grade(value))])),
  u: deciding(() => grade(null)),
  c: deciding(confirm),
  ...(model.is_fundus && { m: deciding(() => toggleFinding("oedema")), d: deciding(() => toggleFinding("other")) }),
  n: (event) => (opened.item?.to_grade.length === 0 ? onCase(setOutcome)(event) : writeNote()),
  o: onCase(setOutcome),
  w: onCase(() => (opened.item.doubts.length ? settleDoubts() : opened.view.photos.length && correctIdentity())),
  h: onCase(showHistory),
  z: () => act(() => undo()),
  arrowdown: step(() => worklist.following(false)),
  arrowup: step(() => worklist.neighbour(-1)),
  p: () => act(() => opened.item?.earlier && opened.stepBack()),
  escape: () => act(() => opened.comeBack()),
  i: () => act(() => opened.view?.item.outcome && show(opened.view.item.title, answerCards(opened.view.item))),
  b: () => act(toggleBlind),
  a: pickFiles,
  "?": () => act(showKeys),
});

onAnnounced(worklist, "open", (key) => act(() => turnTo(key)));
onAnnounced(worklist, "choose", (view) => act(() => choose(view)));
byId("search").oninput = () => act(() => worklist.search === worklist.page.search || relist());
byId("more").onclick = () => act(() => worklist.showMore());
// With nobody to review, the page opens on everyone.
act(async () => {
  const isChosen = Boolean(location.hash);
  await relist();
  if (!isChosen && !worklist.page.counts.open) await relist("all");
}).then(keepFollowing);
