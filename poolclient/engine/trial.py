"""Tries one algorithm on one device, and records how far it got, whatever goes wrong."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum

from poolclient.engine.measure import Measurement, measure
from poolclient.events import DeviceReport, Event, SensorRead
from poolclient.model.algorithm import Algorithm
from poolclient.model.device import DeviceInfo, Reading
from poolclient.model.errors import FatalError, UsageError
from poolclient.settings.tuning import TuningSettings
from poolclient.system.child_output import captured_child_output


class Result(StrEnum):
    NOT_TRIED = "not tried"
    UNFINISHED = "unfinished"
    OK = "ok"
    UNFIT = "does not fit"
    FAILED = "FAILED"


@dataclass
class Trial:
    device: DeviceInfo
    algorithm: Algorithm
    result: Result = Result.NOT_TRIED
    cause: str | None = None
    layout: str | None = None
    """The search's layout, which is known once the device has passed its self-test."""
    ready_after: float | None = None
    """The seconds from the start until the self-test passed, most of which go on building."""
    measurement: Measurement | None = None
    reading: Reading = field(default_factory=Reading)
    """The last reading of the device's sensors."""
    printed: str = ""
    """What the device process printed, such as a compiler's last words before a crash."""

    async def run(
        self,
        threads: int | None,
        tuning: TuningSettings,
        seconds: float,
        on_progress: Callable[[float], None],
    ) -> None:
        """Build, self-test and measure the algorithm. A failure is recorded, and not raised."""

        def record(event: Event) -> None:
            match event:
                case DeviceReport():
                    self.cause = self.cause or event.error
                    if event.layout is not None and self.layout is None:
                        self.layout, self.ready_after = event.layout, time.monotonic() - began_at
                case SensorRead(_, reading):
                    self.reading = reading

        def keep(printed: str) -> None:
            self.printed = printed

        self.result, began_at = Result.UNFINISHED, time.monotonic()
        # Stored tuning would earn a failure a second try, and make two reports hard to compare.
        tuning = tuning.model_copy(update={"stored": False})
        try:
            with captured_child_output(keep):
                (self.measurement,) = await measure(
                    [self.device], threads, tuning, self.algorithm, seconds, on_progress,
                    on_event=record,
                )  # fmt: skip
        except UsageError as error:
            self.end(Result.UNFIT, str(error))
        except FatalError as error:
            self.end(Result.FAILED, str(error))
        except Exception as error:
            self.end(Result.FAILED, f"a fault in poolclient: {error!r}")
        else:
            if wrong := self.measurement.hardware_errors:
                self.end(Result.FAILED, f"{wrong} hits were wrong when the host hashed them again")
            else:
                self.result = Result.OK

    def end(self, result: Result, cause: str) -> None:
        """Record a result. If the device has already reported an error, that stays the cause."""
        self.result, self.cause = result, self.cause or cause
