// One tag in the table: what the database stores, and this node's buffer.
import { badge, html, show } from "./dom.js";
import { duration, exact, idPattern, percent, roughly, timeLeftTone } from "./words.js";

const cell = (label, classes = "number") => html("td", { class: classes, "data-label": label });

// A row outlives its figures, so that polling never takes the focus off its button.
export class TagRow {
  // Only the name is certain: the rest is missing if the database could not be asked.
  tag;
  #edit;
  #name = html("th", { scope: "row" });
  #maxID = cell("Max ID");
  #step = cell("Step");
  #buffer = cell("Buffer", "");
  #rate = cell("IDs/s");
  #timeLeft = cell("Time left");
  #spaceUsed = cell("Space used");

  constructor(name, edit) {
    this.#edit = html("button", { type: "button", "aria-label": `Edit ${name}` }, "Edit");
    this.#edit.addEventListener("click", () => edit(this.tag));
    this.element = html("tr", {}, this.#name, this.#maxID, this.#step, this.#buffer, this.#rate,
      this.#timeLeft, this.#spaceUsed, html("td", { class: "admin-only" }, this.#edit));
  }

  // live is undefined while the tag is not in use on this node.
  draw(live) {
    const { tag } = this;
    show(this.#name,
      html("bdi", {}, tag.biz_tag),
      tag.strict && badge("strict", "strict"),
      tag.format && badge(tag.format.scramble ? "scrambled" : "formatted", "formatted"),
      html("p", { class: "hint" }, html("bdi", {}, tag.description), tag.format && html("code", {}, ` ${idPattern(tag.format)}`)),
      live?.error && html("p", { class: "error" }, live.error));
    const stored = "step" in tag;
    this.#edit.hidden = !stored;
    show(this.#maxID, stored && (tag.format?.date ? hint("per period") : exact(tag.max_id)));
    show(this.#step, stored && exact(tag.step));
    show(this.#buffer, ...buffer(tag, live));
    show(this.#rate, live && roughly(live.rate));

    const seconds = live?.seconds_left;
    show(this.#timeLeft, seconds !== undefined && duration(seconds));
    this.#timeLeft.className = `number ${seconds === undefined ? "" : timeLeftTone(seconds)}`;
    show(this.#spaceUsed, live && percent(live.space_used));
    this.#spaceUsed.classList.toggle("bad", live?.space_used >= 0.8);
  }
}

const hint = (text) => html("span", { class: "hint" }, text);

function buffer(tag, live) {
  if (tag.strict) return [hint("Not buffered")];
  if (!live) return [hint("Not in use")];

  const [current, ...reserve] = live.ranges ?? [];
  const label = `Range in use: ${describe(current)}. In reserve: ${describe(reserve[0])}.`;
  return [
    html("div", { class: "gauge", role: "img", "aria-label": label, title: label }, bar(current), bar(reserve[0])),
    hint(`${exact(live.buffered)} IDs`),
  ];
}

const describe = (range) => (range ? `${exact(range.next)} up to ${exact(range.end)}` : "none");

function bar(range) {
  const toEnd = (from) => Number(BigInt(range.end) - BigInt(from));
  const element = html("span", {});
  element.style.setProperty("--fill", `${range ? (100 * toEnd(range.next)) / toEnd(range.start) : 0}%`);
  return element;
}
