// One tag in the table: what the database stores, and this node's buffer.
import { badge, html, scope, show } from "./dom.js";
import { isFailing, lacksEtcd, secondsWithoutEtcd, timeLeftTone } from "./outlook.js";
import { duration, exact, idPattern, percent, roughly, sentence } from "./words.js";

const hint = (...content) => html("p", { class: "hint" }, ...content);

// A number too wide for its cell breaks between its groups of digits.
const figure = (integer) => html("span", { class: "figure" }, ...exact(integer).split(/(?<=,)/).flatMap((group) => [html("wbr", {}), group]).slice(1));

// A cell carries its column's name, for a screen too narrow to have columns.
class Cell {
  #label;
  #classes;
  element = html("td", {});

  constructor(label, whose, classes = "number") {
    this.#label = () => html("span", { class: "label" }, label, " ", scope(whose));
    this.#classes = whose === "cluster" ? `${classes} stored` : classes;
  }

  draw([tone, ...content]) {
    this.element.className = `${this.#classes} ${tone ?? ""}`;
    show(this.element, content.length > 0 && this.#label(), ...content);
  }
}

// A row outlives its figures, so that polling never takes the focus off its buttons.
export class TagRow {
  // Only the name is certain: the rest is missing if the database could not be asked, or the row
  // cannot be read.
  tag;
  #name = html("th", { scope: "row" });
  #use = html("button", { type: "button" }, "Use");
  #open = html("button", { type: "button" });
  #cells = new Map([
    [maxID, new Cell("Max ID", "cluster")],
    [step, new Cell("Step", "cluster")],
    [spaceUsed, new Cell("Space used", "cluster")],
    [buffer, new Cell("Buffer", "this node", "")],
    [rate, new Cell("IDs/s", "this node")],
    [timeLeft, new Cell("Time left", "this node")],
  ]);

  constructor({ use, open }) {
    this.#use.addEventListener("click", () => use(this.tag));
    this.#open.addEventListener("click", () => open(this.tag));
    this.element = html("tr", {}, this.#name, ...[...this.#cells.values()].map((cell) => cell.element),
      html("td", { class: "actions" }, this.#use, this.#open));
  }

  // live is undefined while the tag is not in use on this node.
  draw(live, status) {
    const { tag } = this;
    const error = tag.error ?? live?.error;
    show(this.#name,
      html("bdi", {}, tag.biz_tag),
      tag.strict && badge("strict", "strict"),
      tag.format && badge(tag.format.scramble ? "scrambled" : "formatted", "formatted"),
      trouble(tag, live, status),
      html("p", { class: "hint" }, html("bdi", {}, tag.description), tag.format && html("code", {}, ` ${idPattern(tag.format)}`)),
      error && html("p", { class: "error" }, sentence(error)));
    for (const [figures, cell] of this.#cells) cell.draw(figures(tag, live, status));

    const verb = status.access === "admin" ? "Edit" : "View";
    show(this.#open, verb);
    this.#open.ariaLabel = `${verb} ${tag.biz_tag}`;
    this.#use.ariaLabel = `Use ${tag.biz_tag}`;
    this.#open.hidden = this.#use.hidden = !isRead(tag);
  }
}

const isRead = (tag) => tag.max_id !== undefined;

function trouble(tag, live, status) {
  if (tag.error) return badge(isRead(tag) ? "bad row" : "unreadable", "bad");
  if (lacksEtcd(tag, status) || (live && isFailing(live, status))) return badge("failing", "bad");
  return tag.space_used >= 1 && badge("used up", "bad");
}

// Each of these returns a cell's tone and its content.

function maxID(tag) {
  return isRead(tag) ? ["", figure(tag.max_id), tag.period && hint(`in ${tag.period}`)] : [];
}

function step(tag) {
  return isRead(tag) ? ["", figure(tag.step), tag.max_step && hint("up to ", figure(tag.max_step))] : [];
}

function spaceUsed(tag) {
  if (!isRead(tag)) return [];
  return [tag.space_used >= 0.8 ? "bad" : "", percent(tag.space_used), tag.max_value && hint("last ID ", figure(tag.max_value))];
}

function buffer(tag, live) {
  if (tag.strict) return ["", hint("Not buffered")];
  if (!live) return tag.error ? [] : ["", hint("Not in use")];
  const [current, reserve] = live.ranges ?? [];
  return ["", html("div", { class: "gauge", "aria-hidden": "true" }, bar(current), bar(reserve)), hint(figure(live.buffered), " IDs")];
}

const rate = (_, live) => (live ? ["", roughly(live.rate)] : []);

function timeLeft(_, live, status) {
  if (!live) return [];
  if (isFailing(live, status)) return ["bad", "None"];
  if (live.seconds_left === undefined) return [];
  const withoutEtcd = secondsWithoutEtcd(live, status);
  return [timeLeftTone(live, status), duration(live.seconds_left), withoutEtcd > live.seconds_left && hint(`${duration(withoutEtcd)} without etcd`)];
}

function bar(range) {
  const toEnd = (from) => Number(BigInt(range.end) - BigInt(from));
  const element = html("span", {});
  element.style.setProperty("--fill", `${range ? (100 * toEnd(range.next)) / toEnd(range.start) : 0}%`);
  return element;
}
