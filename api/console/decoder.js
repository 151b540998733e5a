// Takes a snowflake ID or a formatted ID apart. The node does it: it has the layout and the keys.
import { byId, html, onSubmit, quoted, show } from "./dom.js";
import { latestOnly } from "./poll.js";
import { digitsOf, secondsBetween, sentence } from "./words.js";

const labels = {
  id: "ID",
  time: "Time",
  datacenter_id: "Datacenter",
  worker_id: "Worker",
  business: "Business",
  sequence: "Sequence",
  date: "Date",
  counter: "Counter",
};

const daySeconds = 86400;

export function startDecoder(api, currentStatus) {
  const decode = latestOnly(showOutcome, (refusal) => showOutcome({ readings: [], refusal }));
  onSubmit(byId("decode"), () => {
    const id = byId("decode-id").value.trim();
    const tag = byId("decode-tag").value.trim();
    decode(tag ? readAs(api, tag, id) : readEveryWay(api, id, currentStatus()));
  });
}

async function readAs(api, tag, id) {
  return { readings: [formatted({ ...(await api.decodeFormatted(tag, id)), biz_tag: tag })] };
}

// Digits alone may be of either kind, so both are tried.
async function readEveryWay(api, id, status) {
  const digits = digitsOf(id);
  const [found, flake] = await Promise.allSettled([
    status.segment && api.findFormatted(id),
    digits && api.decodeSnowflake(digits),
  ]);
  const readings = found.value?.matches.map(formatted) ?? [];
  if (flake.value) {
    const { time } = flake.value;
    const unlikely = secondsBetween(status.layout.epoch, time) < daySeconds || secondsBetween(status.time, time) > daySeconds;
    const doubt = unlikely && "Any number can be read so, and this time is unlikely. The ID of a tag without a format holds nothing to decode.";
    if (!unlikely || readings.length === 0) readings.push(reading(["As a snowflake ID"], flake.value, doubt));
  }
  const nothing = readings.length === 0 && (flake.reason ?? new Error("This is not a snowflake ID, and fits the format of no tag that this token sees."));
  return { readings, refusal: found.reason ?? nothing };
}

const formatted = (parts) => reading(["As an ID of ", quoted(parts.biz_tag)], parts);

function reading(title, parts, doubt) {
  return html("section", {},
    html("h3", {}, ...title),
    doubt && html("p", { class: "hint" }, doubt),
    html("dl", {}, ...Object.entries(labels)
      .filter(([field]) => field in parts)
      .flatMap(([field, label]) => [html("dt", {}, label), html("dd", { class: "mono" }, parts[field])])));
}

function showOutcome({ readings, refusal }) {
  show(byId("decode-error"), refusal && sentence(refusal.message));
  show(byId("decoded"), readings.length > 1 && html("p", { class: "hint" }, "It can be read in several ways. The likeliest tag is first."), ...readings);
}
