"""Gives each share of a connection exactly one outcome, from answers that may come in batches.

A refusal names its share. An acceptance names only the last share of a batch, and says how many the
batch holds. A pool may keep a batch open for ever, so a share has no timeout of its own.

If a batch holds fewer shares than it spans, the others are still being judged, or were lost. The
shares that it spans then wait for a late refusal, so that none is accepted by mistake.
"""

import itertools
from dataclasses import dataclass

from poolclient.model.job import Outcome, Share, ShareStatus
from poolclient.net.errors import SharesError
from poolclient.protocols.common.session import ANSWER_SECONDS, MOST_AWAITED

GRACE_SECONDS = 10
"""A pool has this long to answer once the limit on unanswered shares has been reached."""
FIRST_LIMIT = 20
"""A pool may leave this many shares unanswered, which is twice the usual batch."""
HIGHEST_GUESSED_LIMIT, HIGHEST_LIMIT = 160, MOST_AWAITED // 2


@dataclass(frozen=True)
class _Sent:
    share: Share
    at: float

    def answered(self, status: ShareStatus, reason: str, now: float) -> Outcome:
        return Outcome(self.share, status, reason, delay=now - self.at)


class OpenShares:
    def __init__(self, limit: int = FIRST_LIMIT, has_accepted: bool = False) -> None:
        self._limit, self._has_accepted = limit, has_accepted
        self._is_ignored = False
        self.next_sequence = 1
        self._waiting: dict[int, _Sent] = {}
        """The shares that no batch spans yet, by sequence number, the oldest first."""
        self._spanned: dict[int, _Sent] = {}
        """The shares that batches span, while those batches count only `_counted` of them."""
        self._counted = 0
        self._spanned_since = 0.0

    def __len__(self) -> int:
        return len(self._waiting) + len(self._spanned)

    def __contains__(self, sequence: int) -> bool:
        return sequence in self._waiting or sequence in self._spanned

    def successor(self) -> "OpenShares":
        """Return the record for the next connection, which keeps what is known of the batches.

        A pool that was left before its first answer may have large batches, so it is given more.
        """
        if self._is_ignored and not self._has_accepted:
            return OpenShares(min(2 * self._limit, HIGHEST_GUESSED_LIMIT))
        return OpenShares(self._limit, self._has_accepted)

    def add(self, share: Share, now: float) -> None:
        self._waiting[self.next_sequence] = _Sent(share, now)
        self.next_sequence += 1

    def accept(self, last: int, count: int, now: float) -> list[Outcome]:
        """Take an acceptance of `count` shares, of which number `last` is the last."""
        if count == 0 or last >= self.next_sequence:
            return []
        if not self._spanned:
            self._spanned_since = now
        for sequence in list(itertools.takewhile(lambda each: each <= last, self._waiting)):
            self._spanned[sequence] = self._waiting.pop(sequence)
        # Some pools send a running total as the count.
        count = min(count, len(self._spanned))
        self._limit = min(max(self._limit, 2 * count), HIGHEST_LIMIT)
        self._has_accepted = True
        self._counted += count
        if self._counted < len(self._spanned) and last in self._spanned:
            self._counted -= 1
            return [self._spanned.pop(last).answered(ShareStatus.ACCEPTED, "", now)]
        return self._settle_if_all_are_counted(now)

    def refuse(self, sequence: int, status: ShareStatus, reason: str, now: float) -> list[Outcome]:
        """Take the refusal of a share, which must be open."""
        sent = self._waiting.pop(sequence, None) or self._spanned.pop(sequence)
        return [sent.answered(status, reason, now), *self._settle_if_all_are_counted(now)]

    def expire(self, now: float) -> list[Outcome]:
        """Stop waiting for late refusals, or raise SharesError if the pool ignores shares."""
        if len(self._waiting) >= self._limit:
            oldest, *_, at_the_limit = itertools.islice(self._waiting.values(), self._limit)
            if now >= max(oldest.at + ANSWER_SECONDS, at_the_limit.at + GRACE_SECONDS):
                self._is_ignored = True
                raise SharesError(
                    f"it has not answered the last {len(self._waiting)} shares, "
                    f"sent over {now - oldest.at:.0f} s"
                )
        is_overdue = now - self._spanned_since >= ANSWER_SECONDS
        return self._settle(now) if is_overdue or len(self._spanned) >= HIGHEST_LIMIT else []

    def close(self, now: float) -> list[Outcome]:
        waiting, self._waiting = self._waiting, {}
        is_batch = len(waiting) < self._limit
        reason = "the connection ended" + (", perhaps in the middle of a batch" if is_batch else "")
        return self._settle(now) + [
            Outcome(sent.share, ShareStatus.UNANSWERED, reason, awaited_batch=is_batch)
            for sent in waiting.values()
        ]

    def _settle_if_all_are_counted(self, now: float) -> list[Outcome]:
        return self._settle(now) if self._counted >= len(self._spanned) else []

    def _settle(self, now: float) -> list[Outcome]:
        """Accept as many of the spanned shares as the pool has counted, and no more.

        If it has not counted all, it is unknown which it left out. Blocks are then the first to be
        called unanswered, so that none is announced without the pool's word, and next the oldest.
        """
        spanned, left_out = list(self._spanned.values()), len(self._spanned) - self._counted
        self._spanned, self._counted = {}, 0
        outcomes = []
        if left_out > 0:
            spanned.sort(key=lambda sent: not sent.share.is_block)
            reason = "the pool's batch counted fewer shares than were sent"
            lost, spanned = spanned[:left_out], spanned[left_out:]
            outcomes = [Outcome(sent.share, ShareStatus.UNANSWERED, reason) for sent in lost]
        return outcomes + [sent.answered(ShareStatus.ACCEPTED, "", now) for sent in spanned]
