// Signs in, then keeps each part of the page fed.
import { RateChart } from "./chart.js";
import { startDecoder } from "./decoder.js";
import { byId } from "./dom.js";
import { showHealth } from "./health.js";
import { Masthead } from "./masthead.js";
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
let status = first;

const masthead = new Masthead();
const chart = new RateChart();
const tags = new TagTable(api, status);

masthead.showStatus(status);
byId("tags").hidden = !status.segment;
byId("workers").hidden = !status.worker;
byId("dashboard").hidden = false;
startDecoder(api, () => status);

poll(statusIntervalMs, async () => {
  try {
    status = await api.status();
  } catch (refusal) {
    masthead.showSilence(refusal);
    return;
  }
  masthead.showStatus(status);
  showHealth(status);
  chart.add(status);
  await tags.showStatus(status).catch((refusal) => masthead.showSilence(refusal));
});
if (status.segment) poll(storesIntervalMs, () => tags.refreshIfDue());
if (status.worker) poll(storesIntervalMs, () => refreshWorkers(api, status));
