"""The checks that send a good share on a connection which has skipped a step of the handshake."""

import asyncio

from poolclient.audit.connection import Connection
from poolclient.audit.findings import Finding
from poolclient.audit.submitter import GOOD, NEW_JOB_SECONDS, LoginError, Submitter
from poolclient.protocols.common.audit.bad_shares import InconclusiveError


async def check_before_login(submitter: Submitter) -> Finding:
    async def attempt(logged_in: Connection) -> Finding | None:
        job = logged_in.latest_job
        try:
            stranger = await submitter.connect(logged_in)
        except LoginError as error:
            raise InconclusiveError(f"a connection with no login failed: {error.cause}") from None
        await asyncio.sleep(NEW_JOB_SECONDS)  # The pool may be sending a job of its own.
        if (submission := await submitter.prepare(stranger, GOOD)) is None:
            raise InconclusiveError("it ends a connection with no login before any share")
        exchange = stranger.send(submission)
        finding = await submitter.judge(stranger, exchange, "a share before the login")
        await stranger.close()
        is_in_doubt = finding and finding.passed and logged_in.latest_job is not job
        return None if is_in_doubt else finding

    return await submitter.until_conclusive(attempt)


async def check_before_subscribe(submitter: Submitter) -> Finding:
    """Log in and send a share without the request that must come first.

    The answer to that request holds the extranonce, so two ordinary connections are opened just
    before, from which the auditor can predict it.
    """
    if (skipped := (await submitter.main_connection()).auditor.subscription) is None:
        return Finding(None, "in this dialect, the login is the first request")

    async def attempt(logged_in: Connection) -> Finding | None:
        try:
            previous, latest = await submitter.connect(), await submitter.connect()
        except LoginError as error:
            raise InconclusiveError(f"a further connection failed: {error.cause}") from None
        await asyncio.sleep(NEW_JOB_SECONDS)  # The first difficulty may follow the first job.
        await previous.close()
        job = latest.latest_job
        try:
            auditor = latest.auditor.unsubscribed_successor(previous.auditor)
            finding = await _send_unsubscribed(submitter, await submitter.open(auditor), skipped)
        finally:
            await latest.close()
        is_in_doubt = finding and finding.passed and latest.latest_job is not job
        return None if is_in_doubt else finding

    return await submitter.until_conclusive(attempt)


async def _send_unsubscribed(
    submitter: Submitter, connection: Connection, skipped: str
) -> Finding | None:
    await asyncio.sleep(NEW_JOB_SECONDS)  # The pool may be sending a job of its own.
    if (submission := await submitter.prepare(connection, GOOD)) is None:
        if connection.was_closed_by_the_pool:
            return Finding(True, f"it hung up on a login with no {skipped}")
        raise InconclusiveError(f"a login with no {skipped} failed: {connection.cause_of_the_end}")
    exchange = connection.send(submission)
    finding = await submitter.judge(connection, exchange, f"a share with no {skipped}")
    await connection.close()
    return finding
