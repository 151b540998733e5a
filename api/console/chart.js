// IDs a second, from the differences between the node's running totals.
import { byId, html, show, svg } from "./dom.js";
import { roughly, secondsBetween } from "./words.js";

const kinds = { segment: "Segment", snowflake: "Snowflake", uuid: "UUID", lease: "Leased" };
// A token that sees only some tags is told of no other kind.
const kindsIn = (status) => Object.keys(kinds).filter((kind) => kind in status.issued);
const spanSeconds = 60;
const margin = { top: 8, right: 2, bottom: 20, left: 42 };

export class RateChart {
  #last;
  #samples = [];

  constructor() {
    new ResizeObserver(() => this.#draw()).observe(byId("chart"));
  }

  add(status) {
    const last = this.#last;
    this.#last = status;
    show(byId("rates-scope"), status.token.tags ? "this token's tags on this node" : "this node");
    byId("chart").ariaLabel = `IDs${status.token.tags ? " of this token's tags" : ""} that this node issued a second, over the last minute`;
    // Totals compare only within one run of one node, and over the same tags; a load balancer may switch nodes.
    const series = ({ node, started_at, token }) => JSON.stringify([node, started_at, token.tags]);
    const seconds = last && series(last) === series(status) ? secondsBetween(last.time, status.time) : 0;
    if (seconds > 0) {
      const sample = { time: status.time };
      // A sum over tags falls when one goes out of use.
      for (const kind of kindsIn(status)) sample[kind] = Math.max(0, Number(BigInt(status.issued[kind]) - BigInt(last.issued[kind])) / seconds);
      this.#samples = [...this.#samples, sample].filter(({ time }) => secondsBetween(time, status.time) <= spanSeconds);
    } else {
      this.#samples = [];
    }
    this.#draw();
  }

  #draw() {
    const chart = byId("chart");
    const samples = this.#samples;
    const newest = samples.at(-1);
    show(byId("legend"), ...(this.#last ? kindsIn(this.#last) : []).map((kind) =>
      html("li", { class: kind }, `${kinds[kind]} `, html("b", {}, newest ? roughly(newest[kind]) : "–"))));

    const { width, height } = chart.getBoundingClientRect();
    const active = Object.keys(kinds).filter((kind) => samples.some((sample) => sample[kind] > 0));
    const top = roundUp(Math.max(10, ...active.flatMap((kind) => samples.map((sample) => sample[kind]))));
    const x = (age) => width - margin.right - (age / spanSeconds) * (width - margin.left - margin.right);
    const y = (rate) => height - margin.bottom - (rate / top) * (height - margin.top - margin.bottom);

    const grid = [0, top / 2, top].flatMap((rate) => [
      svg("line", { x1: x(spanSeconds), x2: x(0), y1: y(rate), y2: y(rate) }),
      svg("text", { x: margin.left - 8, y: y(rate) + 4, "text-anchor": "end" }, roughly(rate)),
    ]);
    const ages = [[spanSeconds, "start"], [spanSeconds / 2, "middle"], [0, "end"]].map(([age, anchor]) =>
      svg("text", { x: x(age), y: height - 3, "text-anchor": anchor }, age ? `${age} s ago` : "now"));
    const lines = active.map((kind) => {
      const points = samples.map((sample) => [x(secondsBetween(sample.time, newest.time)), y(sample[kind])]);
      return svg("g", { class: kind },
        svg("polygon", { points: [[points[0][0], y(0)], ...points, [x(0), y(0)]].join(" ") }),
        svg("polyline", { points: points.join(" ") }));
    });
    show(chart, ...grid, ...ages, ...lines);
  }
}

// The next number whose half is round too.
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 3, 4, 6, 8, 10].find((factor) => unit * factor >= value);
}
