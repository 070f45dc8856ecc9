"""Holds one device's state, and publishes it whenever it changes."""

from dataclasses import replace
from typing import Any

from poolclient.events import DeviceReport, Publish
from poolclient.model.device import DeviceInfo


class Reporter:
    def __init__(self, device: DeviceInfo, publish: Publish) -> None:
        self.device, self.publish = device, publish
        self.report = DeviceReport(device.number)

    def update(self, **changes: Any) -> None:
        if (report := replace(self.report, **changes)) != self.report:
            self.report = report
            self.publish(report)
