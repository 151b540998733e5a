// Figures as people read them.

const whole = new Intl.NumberFormat("en");
const rounded = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const share = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 });

// Through BigInt, because a Number rounds above 2^53.
export const exact = (integer) => whole.format(BigInt(integer));

export const roughly = (number) => (number > 0 && number < 0.1 ? "<0.1" : rounded.format(number));

export const percent = (ratio) => (ratio < 0.001 ? "<0.1%" : share.format(ratio));

export const counted = (count, noun) => `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;

export function duration(seconds) {
  for (const [unit, length] of [["years", 365.25 * 86400], ["days", 86400], ["h", 3600], ["min", 60]]) {
    if (seconds >= 2 * length) return `${exact(Math.floor(seconds / length))} ${unit}`;
  }
  return `${Math.floor(seconds)} s`;
}

// Both times come from nodes: the browser's clock may be anywhere.
export const secondsBetween = (from, to) => (Date.parse(to) - Date.parse(from)) / 1000;

export const idPattern = (format) => (format.prefix ?? "") + (format.date ?? "") + "N".repeat(format.digits);

// How alarming it is that the buffers would last this long.
export function timeLeftTone(seconds) {
  if (seconds < 10) return "bad";
  return seconds < 60 ? "warn" : "good";
}

export const workerName = (slot) =>
  slot.datacenter_id === undefined ? `${slot.worker_id}` : `${slot.worker_id} in datacenter ${slot.datacenter_id}`;
