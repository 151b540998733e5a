// The table of worker slots.
import { badge, byId, html, show } from "./dom.js";
import { duration, exact, secondsBetween, workerName } from "./words.js";

// Skew cannot cause a duplicate, but it disorders IDs across nodes by as much.
const notableSkewMs = 1000;

export async function refreshWorkers(api, status) {
  let pool;
  try {
    pool = await api.workers();
  } catch (refusal) {
    show(byId("workers-error"), refusal.message);
    return;
  }
  const slots = pool.workers.toSorted((a, b) => b.live - a.live || a.node.localeCompare(b.node, "en", { numeric: true }));
  show(byId("workers-error"));
  show(byId("free-slots"), status.stores.etcd ? `${exact(pool.free_slots)} free` : "Standalone");
  show(byId("worker-rows"), ...slots.map((slot) => row(slot, status.time)));
}

function row(slot, now) {
  const secondsLeft = slot.ceiling && secondsBetween(now, slot.ceiling);
  const skewMs = slot.clock_skew_ms;
  return html("tr", {},
    html("th", { scope: "row" }, workerName(slot)),
    html("td", {}, html("bdi", {}, slot.node), slot.self && html("small", {}, " this node")),
    html("td", {}, slot.live ? badge("Live", "good") : badge("Reserved")),
    html("td", { class: "number", title: slot.ceiling ?? "" }, slot.ceiling ? relative(secondsLeft) : "–"),
    html("td", { class: `number ${Math.abs(skewMs) >= notableSkewMs ? "warn" : ""}` },
      skewMs === undefined ? "–" : `${skewMs > 0 ? "+" : ""}${exact(skewMs)} ms`));
}

const relative = (seconds) => (seconds > 0 ? `in ${duration(seconds)}` : `${duration(-seconds)} ago`);
