"""Runs the miner, and notes each job, device report and share in the file that is named first.

Polling the status would cost the miner CPU time, and could not tell one job's work from another's.
"""

import json
import sys
import time
from pathlib import Path

from poolclient.cli import main
from poolclient.engine.rig import Rig
from poolclient.events import Bus, HitsDiscarded, JobStarted, ShareFound, ShareSettled


def note(kind, job, **fields):
    record = {"kind": kind, "job": job.id, "time": time.monotonic(), **fields}
    notes.write(json.dumps(record) + "\n")


def publish(bus, event, real=Bus.publish):
    match event:
        case JobStarted(job):
            note("job", job)
        case ShareFound(share):
            note("found", share.job, count=1)
        case HitsDiscarded(job, count):
            note("found", job, count=count)
            note("unchecked", job, count=count)
        case ShareSettled(outcome):
            note(outcome.status, outcome.share.job, count=1)
    real(bus, event)


def verify(rig, source, lease, progress, real=Rig.verify):
    fields = {"lease": progress.serial, "count": progress.hashes, "done": progress.batch_done}
    note("hashes", lease.job, device=source.device, **fields)
    real(rig, source, lease, progress)


if __name__ == "__main__":
    notes = Path(sys.argv.pop(1)).open("w", buffering=1)  # noqa: SIM115
    Bus.publish, Rig.verify = publish, verify
    main()
