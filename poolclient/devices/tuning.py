"""Chooses one device's tuning parameters, from the settings and from what `tune` has stored.

Values in the settings override stored ones. There is one versioned file for each model of device
and each algorithm. A file is used only with the driver and the kernels that it was measured on.
"""

import hashlib
import logging
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from poolclient.algorithms import family_of
from poolclient.config.state import recall, remember, state_path
from poolclient.model.algorithm import Algorithm
from poolclient.model.device import DeviceInfo
from poolclient.settings.tuning import TuningSettings

log = logging.getLogger(__name__)


class Tuned(BaseModel):
    version: Literal[1]
    device: str
    driver: str
    kernels: str
    algorithm: str
    settings: dict[str, int]
    hashrate: float


def store(
    device: DeviceInfo, algorithm: Algorithm, settings: Mapping[str, int], hashrate: float
) -> None:
    tuned = Tuned(
        version=1,
        device=device.name,
        driver=device.driver,
        kernels=family_of(algorithm).kernel_edition,
        algorithm=algorithm.name,
        settings=dict(settings),
        hashrate=hashrate,
    )
    remember(_path(device, algorithm), tuned)


def folder() -> Path:
    return state_path("tuning")


def _path(device: DeviceInfo, algorithm: Algorithm) -> Path:
    model = hashlib.sha256(f"{device.name}/{device.compute_units}".encode()).hexdigest()[:12]
    return folder() / f"{re.sub(r'[/:]', '_', algorithm.name)}-{model}.json"


class Tuning:
    def __init__(self, device: DeviceInfo, by_hand: TuningSettings) -> None:
        self._device, self._by_hand = device, by_hand
        self._file_in_use: Path | None = None
        self._dropped_files: set[Path] = set()

    def settings_for(self, algorithm: Algorithm) -> dict[str, int]:
        """Return the parameters for an algorithm, and note for `drop_stored` which file is used."""
        path = _path(self._device, algorithm)
        by_hand = self._by_hand.choose(self._device, algorithm)
        is_wanted = by_hand.stored and path not in self._dropped_files
        stored = self._read(path, algorithm) if is_wanted else {}
        self._file_in_use = path if stored else None
        return stored | by_hand.parameters

    def warn_of_unused(self, algorithm: Algorithm, supported: Collection[str]) -> None:
        by_hand = self._by_hand.choose(self._device, algorithm)
        if unused := [key for key in by_hand.parameters if key not in supported]:
            keys, known = ", ".join(unused), ", ".join(supported) or "none"
            log.warning(
                "%s: %s ignores tuning %s; it takes %s on this device",
                self._device,
                algorithm,
                keys,
                known,
            )

    def drop_stored(self, error: Exception) -> bool:
        """Stop using the stored parameters that were last applied, and tell if there were any."""
        if path := self._file_in_use:
            log.warning("%s: %s; trying without what is stored in %s", self._device, error, path)
            self._dropped_files.add(path)
        self._file_in_use = None
        return path is not None

    def _read(self, path: Path, algorithm: Algorithm) -> dict[str, int]:
        tuned, edition = recall(path, Tuned), family_of(algorithm).kernel_edition
        if tuned and (tuned.driver, tuned.kernels) != (self._device.driver, edition):
            log.info(
                "%s was tuned with another driver or release; using defaults until "
                "'poolclient tune' is run again",
                self._device,
            )
            return {}
        return tuned.settings if tuned else {}
