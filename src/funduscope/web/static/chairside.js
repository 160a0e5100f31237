// Show the person in the chair, as the server tells of them.
const STATES = { good: "✓ Good photo", missing: "Missing", again: "↻ Take again", doubtful: "? Not settled" };
const LOST = "Not connected. If Funduscope was started again, open its new address.";
const part = (id) => document.getElementById(id);
const make = (tag, textContent, className = "") => Object.assign(document.createElement(tag), { textContent, className });
let shown = "";

function show(state) {
  if (shown === (shown = JSON.stringify(state))) return;
  const { person, arriving, trouble } = state, outcome = person?.outcome;
  const waiting = arriving ? "Reading a photograph…" : person ? "Not finished" : "Waiting for a photograph";
  part("trouble").hidden = !trouble;
  part("trouble").textContent = trouble;
  part("idle").hidden = !!(person || trouble);
  part("idle").textContent = waiting;
  for (const id of ["top", "eyes", "outcome"]) part(id).hidden = !person;
  part("who").textContent = person ? [person.name, person.id].filter(Boolean).join(" · ") : "";
  part("eyes").replaceChildren(...(person?.eyes ?? []).map((eye) => {
    const card = make("section", "", `eye ${eye.state}`);
    card.append(make("p", eye.title), make("strong", STATES[eye.state]), make("p", eye.advice));
    return card;
  }));
  part("outcome").className = outcome?.decision ?? "";
  part("outcome").replaceChildren(make("strong", outcome?.headline ?? waiting), make("p", outcome?.about ?? ""));
}

// A page that has lost its server must not go on showing the last person.
async function follow() {
  try {
    const answer = await fetch("chairside/now", { signal: AbortSignal.timeout(5000) });
    show(answer.ok ? await answer.json() : { trouble: LOST });
  } catch {
    show({ trouble: LOST });
  }
  setTimeout(follow, 200);
}

part("next").onclick = () => fetch("chairside/next", { method: "POST" }).catch(() => {});
document.onkeydown = (event) => event.key.toLowerCase() === "n" && part("next").click();
follow();
