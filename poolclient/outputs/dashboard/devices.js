// Shows the table of devices.

import { note } from "./dom.js";
import { address, measured, number, percent, rate, UNKNOWN, withPrefix } from "./format.js";
import { badge, fillTable } from "./table.js";

export function showDevices({ devices, pools }) {
  const isSplit = pools.filter((pool) => pool.devices.length).length > 1;
  fillTable("devices", devices, {
    Device: (device) => [
      `${device.number}: ${device.board}`,
      note(isSplit && device.pool !== null && `${device.algorithm} at ${address(pools[device.pool])}`),
      ...describe(device),
    ],
    State: (device) => badge(device.hot ? "cooling" : device.state),
    Rate: (device) => rate(device.hashrate),
    Duty: (device) => percent(device.duty),
    "Temp.": (device) => measured(device.temperature, "°C"),
    Fan: describeFan,
    Power: (device) => measured(device.power, "W"),
    Efficiency: ({ hashrate, power }) => (power ? withPrefix(hashrate / power, "H/J") : UNKNOWN),
    Accepted: (device) => number(device.shares.accepted),
    Errors: (device) => number(device.hardware_errors),
  });
}

const describeFan = ({ fan, fan_rpm }) =>
  fan === null ? measured(fan_rpm, "rpm") : `${Math.round(100 * fan)}%`;

/** Returns notes on what a device is busy with, and on why it cannot mine something. */
function describe(device) {
  const { batch_progress, dataset_progress } = device;
  const unfit = device.state === "unfit" ? [] : Object.entries(device.unfit);
  return [
    note(device.memory_released && "it has given its memory back"),
    note(dataset_progress !== null && `its dataset is ${percent(dataset_progress)} ready`),
    note(batch_progress !== null && `the hashes under way are ${percent(batch_progress)} done`),
    ...unfit.map(([algorithm, reason]) => note(`it cannot mine ${algorithm}: ${reason}`, "warning")),
    note(device.reason, "warning"),
    note(device.error, "error"),
  ];
}
