"""What can be audited at a Bismuth pool, which answers no share: the address in its work."""

from typing import cast

from poolclient.protocols.bismuth.source import NonceTemplate
from poolclient.protocols.common.audit.auditor import ProtocolAudit

AUDIT = ProtocolAudit(payee=lambda job: cast(NonceTemplate, job.template).address)
