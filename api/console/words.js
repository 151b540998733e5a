// Figures as people read them.

const whole = new Intl.NumberFormat("en");
const rounded = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const share = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 });

// Through BigInt, because a Number rounds above 2^53.
export const exact = (integer) => whole.format(BigInt(integer));

export const roughly = (number) => (number > 0 && number < 0.1 ? "<0.1" : rounded.format(number));

export function percent(ratio) {
  if (ratio > 0 && ratio < 0.001) return "<0.1%";
  return ratio > 0.999 && ratio < 1 ? ">99.9%" : share.format(ratio);
}

export const counted = (count, noun) => `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;

export function duration(seconds) {
  for (const [unit, length] of [["years", 365.25 * 86400], ["days", 86400], ["h", 3600], ["min", 60]]) {
    if (seconds >= 2 * length) return `${exact(Math.floor(seconds / length))} ${unit}`;
  }
  return seconds < 1 ? "<1 s" : `${Math.floor(seconds)} s`;
}

// Both times come from nodes: the browser's clock may be anywhere.
export const secondsBetween = (from, to) => (Date.parse(to) - Date.parse(from)) / 1000;

export const signedMs = (ms) => `${ms > 0 ? "+" : ""}${exact(ms)} ms`;

// A skew cannot cause a duplicate, but it disorders IDs across nodes by as much.
export const isNotable = (skewMs) => Math.abs(skewMs) >= 1000;

export function idPattern({ template, prefix = "", date = "", digits, alphabet }) {
  const pattern = template ? `${template}, ${counted(digits, "digit")}` : prefix + date + "N".repeat(digits);
  return alphabet ? `${pattern}, ${alphabet}` : pattern;
}

// Makes a sentence of one of the node's details.
export const sentence = (detail) => detail.replace(/^(?!etcd)[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).replace(/(?<![.?])$/, ".");

// Returns the digits of a whole number as people group them, or undefined for other text. A point,
// or a short last group, may mark a fraction, so neither is read.
export function digitsOf(text) {
  const typed = text.normalize("NFKC").trim();
  if (!/^\d+(([ ,_'’]\d{2,4})*[ ,_'’]\d{3,4})?$/.test(typed)) return undefined;
  return BigInt(typed.replace(/\D/g, "")).toString();
}

export const workerName = (slot) =>
  slot.datacenter_id === undefined ? `${slot.worker_id}` : `${slot.worker_id} in datacenter ${slot.datacenter_id}`;
