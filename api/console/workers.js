// The table of worker slots.
import { badge, byId, html, show } from "./dom.js";
import { duration, exact, isNotable, secondsBetween, sentence, signedMs, workerName } from "./words.js";

export async function refreshWorkers(api, status) {
  let pool;
  try {
    pool = await api.workers();
  } catch (refusal) {
    show(byId("workers-error"), refusal.status !== 0 && sentence(refusal.message));
    byId("workers").classList.add("stale");
    return;
  }
  const slots = pool.workers.toSorted((a, b) => b.live - a.live || a.node.localeCompare(b.node, "en", { numeric: true }));
  show(byId("workers-error"));
  byId("workers").classList.remove("stale");
  show(byId("free-slots"), status.worker.source === "standalone" ? "Standalone" : `${exact(pool.free_slots)} free`);
  show(byId("worker-rows"), ...slots.map((slot) => row(slot, status.time)));
}

function row(slot, now) {
  const secondsLeft = slot.ceiling && secondsBetween(now, slot.ceiling);
  const skewMs = slot.clock_skew_ms;
  return html("tr", {},
    html("th", { scope: "row" }, workerName(slot)),
    html("td", {}, html("bdi", {}, slot.node), slot.self && html("small", {}, " this node")),
    html("td", {}, slot.live ? badge("Live", "good") : badge("Reserved")),
    html("td", { class: "number" }, slot.ceiling ? relative(secondsLeft) : "–"),
    html("td", { class: `number ${isNotable(skewMs) ? "warn" : ""}` },
      skewMs === undefined ? "–" : signedMs(skewMs)));
}

const relative = (seconds) => (seconds > 0 ? `in ${duration(seconds)}` : `${duration(-seconds)} ago`);
