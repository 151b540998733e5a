// The cards at the top of the page.
import { byId, html, quoted, scope, show } from "./dom.js";
import { byUrgency, databaseIsDown, etcdIsDown, isFailing, lacksEtcd, secondsWithoutEtcd, timeLeftTone, timeTone } from "./outlook.js";
import { counted, duration, isNotable, percent, secondsBetween, sentence, workerName } from "./words.js";

const products = { mysql: "MySQL", postgres: "PostgreSQL", sqlite: "SQLite" };

export function showHealth(status) {
  const { stores, standalone } = status;
  show(byId("health"),
    status.cluster && card("cluster", "Cluster", "cluster", cluster(status)),
    card("database", products[stores.database?.kind] ?? "Database", "from this node", database(status)),
    !standalone && card("etcd", "etcd", "from this node", etcd(status)),
    card("snowflake", "Snowflake", "this node", worker(status)),
    status.segment && card("without-database", withoutDatabaseTitle(status), "this node", withoutDatabase(status)),
    stores.etcd && card("without-etcd", etcdIsDown(status) ? "Without etcd" : "If etcd stopped now", "this node", withoutEtcd(status)));
}

function card(name, title, whose, [tone, headline, ...lines]) {
  return html("div", { id: `${name}-card`, class: `panel ${tone}` },
    html("h2", {}, title, scope(whose)),
    html("strong", {}, headline),
    ...lines.filter(Boolean).map((line) => html("p", { class: "hint" }, ...[line].flat())));
}

// Each of these returns a card's tone, its headline, and its lines.

function cluster(status) {
  const { id, term, term_began: began, nodes, error } = status.cluster;
  const lines = [
    error && sentence(error),
    id && ["ID ", html("code", {}, id)],
    term && ["Term ", html("code", {}, term), began && `, began ${duration(secondsBetween(began, status.time))} ago`],
  ];
  if (error) return ["bad", id ? "Needs attention" : "Not joined", ...lines];
  // The nodes are counted in the database.
  if (!nodes || databaseIsDown(status)) return ["", "Nodes not counted", ...lines];
  return ["good", counted(nodes, "node"), ...lines];
}

function database({ stores: { database }, segment }) {
  if (!database) return ["", "Not in use", "Segment IDs are off on this node."];
  if (!database.up) return ["bad", "Down", database.error && sentence(database.error)];
  if (database.writable_hosts?.length > 1) return ["bad", "Several primaries", `Writable: ${database.writable_hosts.join(", ")}`];
  const where = database.kind === "sqlite" ? "Embedded in this node" : database.host;
  if (segment.rewinds > 0) return ["warn", `Up, ${counted(segment.rewinds, "rewind")}`, where, "It has lost commits; this node skipped the IDs in doubt."];
  return ["good", "Up", where];
}

function etcd({ stores: { etcd }, segment }) {
  if (!etcd) return ["", "Not in use", "Only the running nodes can tell if the database loses commits."];
  const warning = etcd.warning && sentence(etcd.warning);
  if (!etcd.up) return ["bad", "Down", etcd.error && sentence(etcd.error), warning];
  const behind = segment?.unpublished_marks && "It does not yet know of every range that this node has taken.";
  return [warning || behind ? "warn" : "good", "Up", warning, behind, etcd.quota_used !== undefined && `${percent(etcd.quota_used)} of its quota used`];
}

function worker({ worker, clock, layout, time }) {
  if (!worker) return ["", "Off", "Set etcd.endpoints, or snowflake.registry to database, to turn it on."];
  const doubts = [
    worker.error && sentence(worker.error),
    isNotable(clock.ahead_ms) && `IDs run ${duration(clock.ahead_ms / 1000)} ahead of the clock`,
    isNotable(clock.leap_ms) && `The clock leapt ${duration(clock.leap_ms / 1000)} ahead, and is not believed`,
  ];
  // Without its registry a node has no other clock to compare with.
  const skew = (isNotable(clock.skew_ms) || worker.source === "etcd" || worker.source === "database") && skewLine(clock.skew_ms);
  if (!worker.serving) return ["bad", "Not serving", ...doubts, skew];

  const registry = { etcd: "etcd", database: "the database", file: "renewing its slot" }[worker.source];
  const lasts = worker.ceiling
    ? `Can serve for ${duration(secondsBetween(time, worker.ceiling))} without ${registry}`
    : `The layout lasts until ${layout.ends_at.split("T")[0]}`;
  const doubtful = doubts.some(Boolean) || isNotable(clock.skew_ms) || worker.source === "file";
  return [doubtful ? "warn" : "good", `Worker ${workerName(worker)}`, ...doubts, lasts, skew];
}

function skewLine(ms) {
  if (!isNotable(ms)) return "Clock within 1 s of the cluster's";
  return `Clock ${duration(Math.abs(ms) / 1000)} ${ms > 0 ? "ahead of" : "behind"} the cluster's`;
}

const amongOwn = ({ token }) => token.tags && "Counts only this token's tags.";

const refusing = (tags) => [quoted(tags[0].biz_tag), tags.length > 1 ? ` and ${tags.length - 1} more refuse` : " refuses", " callers now."];

function withoutDatabaseTitle(status) {
  if (databaseIsDown(status)) return "Without the database";
  return status.tags.some((live) => isFailing(live, status)) ? "Tags in use" : "If the database stopped now";
}

function withoutDatabase(status) {
  const tags = status.tags.toSorted(byUrgency(status));
  const failing = tags.filter((live) => isFailing(live, status));
  const next = tags.slice(failing.length).find((live) => live.seconds_left !== undefined);
  if (failing.length > 0) {
    return ["bad", `${counted(failing.length, "tag")} failing`, refusing(failing),
      next && [quoted(next.biz_tag), ` lasts ${duration(next.seconds_left)} without the database.`], amongOwn(status)];
  }
  const lines = [tags.some((live) => live.strict) && "Strict tags stop at once.", amongOwn(status)];
  if (next) return [timeLeftTone(next, status), `${duration(next.seconds_left)} left`, [quoted(next.biz_tag), " runs dry first."], ...lines];
  return databaseIsDown(status)
    ? ["warn", "Idle", "Tags that this node has not loaded fail.", ...lines]
    : ["", "Idle", "No buffer is being drawn on.", ...lines];
}

function withoutEtcd(status) {
  const { worker, tags, time } = status;
  const why = databaseIsDown(status) ? " stops first, since the database is down." : " stops first, if every node is as busy as this one.";
  // A tag that has run out for good would hide the others.
  const ends = tags.filter((live) => databaseIsDown(status) || !isFailing(live, status))
    .map((live) => [secondsWithoutEtcd(live, status), [quoted(live.biz_tag), why]])
    .filter(([seconds]) => seconds !== undefined);
  if (worker?.ceiling && worker.source !== "database") ends.push([secondsBetween(time, worker.ceiling), "Snowflake IDs stop first."]);
  const [seconds, what] = ends.toSorted((a, b) => a[0] - b[0])[0] ?? [];
  const stopped = tags.filter((live) => lacksEtcd(live, status));
  if (stopped.length > 0) {
    return ["bad", "Strict tags failing", refusing(stopped), what && [`The rest has ${duration(seconds)} left. `, ...[what].flat()], amongOwn(status)];
  }
  const strict = etcdIsDown(status) ? status.segment && "Any strict tag has stopped." : tags.some((live) => live.strict) && "Strict tags stop at once.";
  const lines = [strict, amongOwn(status)];
  if (!what) return ["", "Not known", "No busy tag has been measured yet.", ...lines];
  return [timeTone(seconds, etcdIsDown(status) || databaseIsDown(status)), `${duration(seconds)} left`, what, ...lines];
}
