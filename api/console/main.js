// Signs in, then keeps each part of the page fed.
import { RateChart } from "./chart.js";
import { startDecoder } from "./decoder.js";
import { byId, show } from "./dom.js";
import { showHealth } from "./health.js";
import { poll } from "./poll.js";
import { signIn } from "./session.js";
import { TagTable } from "./tags.js";
import { startTheme } from "./theme.js";
import { refreshWorkers } from "./workers.js";

const statusIntervalMs = 1000;
// Longer, because these cost the stores a query.
const storesIntervalMs = 5000;

startTheme();
const { api, status: first } = await signIn();

const dashboard = byId("dashboard");
const chart = new RateChart();
const tags = new TagTable(api);
let status = first;

const readOnly = status.access === "read";
dashboard.classList.toggle("read-only", readOnly);
byId("read-only").hidden = !readOnly;
byId("tags").hidden = !status.segment;
byId("workers").hidden = !status.worker;
dashboard.hidden = false;
startDecoder(api);

poll(statusIntervalMs, async () => {
  let trouble = "";
  try {
    status = await api.status();
    showHealth(status);
    chart.add(status);
    await tags.showBuffers(status);
  } catch (refusal) {
    const cause = refusal.status === 401 ? "The node no longer accepts this token; sign out and in again." : refusal.message;
    trouble = `${cause} These figures are from ${new Date(status.time).toLocaleTimeString()}.`;
  }
  show(byId("offline"), trouble);
  dashboard.classList.toggle("stale", trouble !== "");
});
if (status.segment) poll(storesIntervalMs, () => tags.refresh());
if (status.worker) poll(storesIntervalMs, () => refreshWorkers(api, status));
