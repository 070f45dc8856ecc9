// Starts the dashboard, and connects each of its parts to the daemon's answers.

import { startAccess } from "./access.js";
import { showChart, startChart } from "./chart.js";
import { showControls, startControls } from "./controls.js";
import { showDevices } from "./devices.js";
import { showEvents } from "./events.js";
import { showFigures } from "./figures.js";
import { showPauses, startPauses } from "./pauses.js";
import { on, startPolling } from "./polling.js";
import { showPools } from "./pools.js";
import { showSilence, showSummary } from "./summary.js";

for (const show of [showSummary, showPauses, showFigures, showDevices, showPools, showControls]) {
  on("status", show);
}
on("history", showChart);
on("history", showEvents);
on("silence", showSilence);

startAccess();
startControls();
startPauses();
startChart();
startPolling();
