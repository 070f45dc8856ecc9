from hypothesis import given
from hypothesis import strategies as st

from poolclient.devices.messages import Finished, Progress
from poolclient.devices.worker.outbox import Outbox
from poolclient.model.job import Hit


class Sent(list):
    send = list.append


def launch(serial, batch_done=1.0, has_hit=False):
    return Progress(serial, 10, batch_done, (Hit(7),) * has_hit, 0, 1)


def test_launches_without_hits_are_reported_together():
    outbox = Outbox(sent := Sent(), timeout=8)
    for now in range(1, 17):
        outbox.add(launch(0), now)
    assert [report.hashes for report in sent] == [80, 80]


@given(st.lists(st.builds(launch, st.integers(0, 2), st.sampled_from([0.5, 1.0]), st.booleans())))
def test_hits_and_ends_of_long_batches_are_sent_at_once_and_no_hash_is_lost(launches):
    outbox, was_half_done = Outbox(sent := Sent(), timeout=1000), False
    for each in launches:
        count = len(sent)
        outbox.add(each, 0)
        if each.hits or (was_half_done and each.batch_done == 1):
            assert (sent[count:][-1].hits, sent[-1].batch_done) == (each.hits, each.batch_done)
        was_half_done = each.batch_done < 1
    outbox.send(Finished(0))
    assert sent.pop() == Finished(0)
    for serial in range(3):
        told, done = ([p.hashes for p in ps if p.serial == serial] for ps in (sent, launches))
        assert sum(told) == sum(done)
