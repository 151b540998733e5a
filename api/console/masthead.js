// Which node this is, whether it answers, and what must be said before any figure.
import { badge, byId, html, quoted, show } from "./dom.js";
import { duration, secondsBetween, sentence } from "./words.js";

// How long a change of node is pointed out.
const switchMemorySeconds = 60;

export class Masthead {
  #last;
  #switched;

  showStatus(status) {
    if (this.#last && this.#last.node !== status.node) this.#switched = { from: this.#last.node, at: status.time };
    this.#last = { node: status.node, version: status.version, seenAt: new Date() };
    const switched = this.#switched && secondsBetween(this.#switched.at, status.time) < switchMemorySeconds;

    this.#showNode(readiness(status), ` · up ${duration(secondsBetween(status.started_at, status.time))}`, "");
    show(byId("notices"),
      !status.ready && status.not_ready && html("p", { class: "error" }, `Not ready. ${sentence(status.not_ready)}`),
      status.standalone && html("p", { class: "notice warn" }, "This node is standalone: a second one would issue the same IDs."),
      switched && html("p", { class: "notice warn" }, "This address was answered by ", quoted(this.#switched.from),
        " a moment ago. To follow one node, open it by its own address, not through a load balancer."));
  }

  showSilence(refusal) {
    const refused = refusal.status === 401 || refusal.status === 403;
    const cause = refused ? "The node no longer accepts this token; sign out and in again." : sentence(refusal.message);
    this.#showNode(badge(refused ? "Token refused" : "Unreachable", "bad"), "",
      `${cause} The figures below are stale: they are from ${this.#last.seenAt.toLocaleTimeString()}.`);
  }

  #showNode(state, uptime, trouble) {
    const { node, version } = this.#last;
    document.title = `${node} · ${state.textContent} · Frond`;
    show(byId("node"), html("b", {}, node), state, html("span", { class: "hint" }, version, uptime));
    show(byId("offline"), trouble);
    byId("dashboard").classList.toggle("stale", trouble !== "");
  }
}

function readiness({ draining, ready }) {
  if (draining) return badge("Draining", "warn");
  return ready ? badge("Ready", "good") : badge("Not ready", "bad");
}
