// Takes a snowflake ID or a formatted ID apart. The node does it: it has the layout and the key.
import { byId, html, onSubmit, show } from "./dom.js";
import { latestOnly } from "./poll.js";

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

export function startDecoder(api) {
  const decode = latestOnly((parts) => showOutcome(parts, ""), (refusal) => showOutcome({}, explain(refusal)));
  onSubmit(byId("decode"), () => {
    const id = byId("decode-id").value.trim();
    const tag = byId("decode-tag").value.trim();
    decode(tag ? api.decodeFormatted(tag, id) : api.decodeSnowflake(id));
  });
}

function showOutcome(parts, error) {
  show(byId("decode-error"), error);
  show(byId("decoded"), ...Object.entries(labels)
    .filter(([field]) => field in parts)
    .flatMap(([field, label]) => [html("dt", {}, label), html("dd", { class: "mono" }, parts[field])]));
}

function explain({ status, message }) {
  return status === 401 || status === 403
    ? "This token may not decode that ID on this node. Sign in with the admin token."
    : message;
}
