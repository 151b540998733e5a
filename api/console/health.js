// The node's name and the four cards at the top of the page.
import { badge, byId, html, show } from "./dom.js";
import { counted, duration, secondsBetween, timeLeftTone, workerName } from "./words.js";

export function showHealth(status) {
  document.title = `${status.node} · Frond`;
  show(byId("node"),
    html("b", {}, status.node),
    readiness(status),
    html("span", { class: "hint" }, `${status.version} · up ${duration(secondsBetween(status.started_at, status.time))}`));
  show(byId("health"),
    card(status.stores.database?.kind === "sqlite" ? "SQLite" : "MySQL", database(status)),
    card("etcd", etcd(status)),
    card("Snowflake", worker(status)),
    card(status.stores.database?.up === false ? "Without the database" : "If the database stopped now", timeLeft(status)));
}

function readiness({ draining, ready }) {
  if (draining) return badge("Draining", "warn");
  return ready ? badge("Ready", "good") : badge("Not ready", "bad");
}

function card(title, [tone, headline, detail]) {
  return html("div", { class: `panel ${tone}` },
    html("h2", {}, title), html("strong", {}, headline), html("p", { class: "hint" }, detail));
}

// Each of these returns a card's tone, headline and detail.

function database({ stores: { database }, segment }) {
  if (!database) return ["", "Not in use", "Segment IDs are off on this node."];
  if (!database.up) return ["bad", "Down", database.error];
  if (database.writable_hosts?.length > 1) return ["bad", "Several primaries", `Writable: ${database.writable_hosts.join(", ")}`];
  if (segment.rewinds > 0) return ["warn", `Up, ${counted(segment.rewinds, "rewind")}`, "It has lost commits; the fence kept IDs unique."];
  return ["good", "Up", database.kind === "sqlite" ? "Embedded; this node only" : database.host];
}

function etcd({ stores: { etcd }, segment }) {
  if (!etcd) return ["", "Not in use", "Fences are kept on this node only."];
  if (!etcd.up) return ["bad", "Down", etcd.error];
  if (segment?.unpublished_marks) return ["warn", "Up", "Some of this node's ranges are not yet fenced there."];
  return ["good", "Up", segment ? "Holds the fences and the worker slots" : "Holds the worker slots"];
}

function worker({ worker, clock, layout, time }) {
  if (!worker) return ["", "Off", "Set FROND_ETCD_ENDPOINTS to turn it on."];
  if (!worker.serving) return ["bad", "Not serving", worker.error];

  const headline = `Worker ${workerName(worker)}`;
  if (clock.ahead_ms > 1000) return ["warn", headline, `IDs run ${duration(clock.ahead_ms / 1000)} ahead of the clock`];
  if (!worker.ceiling) return ["good", headline, `The layout lasts until ${layout.ends_at.split("T")[0]}`];
  return [worker.source === "file" ? "warn" : "good", headline, `Can serve for ${duration(secondsBetween(time, worker.ceiling))} without etcd`];
}

function timeLeft({ segment, tags }) {
  if (!segment) return ["", "No effect", "This node uses no database."];
  // A formatted tag shows that it is strict only by being busy without a time left.
  const strict = tags.some((tag) => tag.rate > 0 && tag.seconds_left === undefined) ? " Strict tags stop at once." : "";
  const busy = tags.filter((tag) => tag.seconds_left !== undefined);
  if (busy.length === 0) return ["", "Idle", `No buffer is being drawn on.${strict}`];

  const first = busy.reduce((a, b) => (b.seconds_left < a.seconds_left ? b : a));
  return [timeLeftTone(first.seconds_left), `${duration(first.seconds_left)} left`, `“${first.biz_tag}” runs dry first.${strict}`];
}
