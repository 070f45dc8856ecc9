"""Gathers a device's progress, so that the daemon is not woken for every launch."""

from dataclasses import replace

from poolclient.devices.messages import Progress, Report
from poolclient.devices.worker.channel import Channel


class Outbox:
    """Merges progress reports, and sends one when `timeout` seconds have passed since the last.

    A report with hits is sent at once. So is the end of a batch that took several launches, because
    hashrates are measured between the ends of batches.
    """

    def __init__(self, channel: Channel, timeout: float) -> None:
        self._channel, self._timeout = channel, timeout
        self._held: Progress | None = None
        self._sent_at = 0.0
        self._in_batch = False

    def add(self, progress: Progress, now: float) -> None:
        if self._held and self._held.serial != progress.serial:
            self.flush()
        if self._held:
            progress = replace(progress, hashes=self._held.hashes + progress.hashes)
        self._held = progress
        ends_batch = self._in_batch and progress.batch_done == 1
        self._in_batch = progress.batch_done < 1
        is_due = now - self._sent_at >= self._timeout
        if progress.hits or progress.lost_hits or ends_batch or is_due:
            self._sent_at = now
            self.flush()

    def send(self, report: Report) -> None:
        self.flush()
        self._channel.send(report)

    def flush(self) -> None:
        if self._held:
            self._channel.send(self._held)
        self._held = None
