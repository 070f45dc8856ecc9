"""Solo mining by getblocktemplate, with Ravencoin's block header.

The node can also build the block and give out only its header hash (pprpcheader). That is not used,
because the node forgets those headers whenever anyone fetches a newer template, which would lose a
block that was found meanwhile.
"""

from fractions import Fraction
from typing import cast

from poolclient.model.errors import UsageError
from poolclient.model.job import Job, Share
from poolclient.model.target import Target
from poolclient.net.errors import SourceError
from poolclient.protocols.bitcoin_rpc.block import BlockTemplate
from poolclient.protocols.bitcoin_rpc.getblocktemplate import GetBlockTemplate
from poolclient.protocols.kawpow_rpc.block import KawpowTemplate, KawpowTemplateReply

NONCES = range(2**56)
"""Every rig may start from 0, because its coinbase, and so its header hash, is its own."""
UNREADABLE_NONCE = 2**64 - 1
"""The sample block has this nonce so that a node with 80-byte headers fails to decode the block.

Such a node reads the nonce as the number of transactions.
"""


class KawpowGetBlockTemplate(GetBlockTemplate):
    block_format = "KawPow's (ravend -regtest needs -mocktime=3582830167)"
    reply_type = KawpowTemplateReply

    def encode(self, share: Share) -> str:
        return cast(KawpowTemplate, share.job.template).block(share.nonce, share.mix).hex()

    def _job(self, template: BlockTemplate, target: Target) -> Job:
        if not target.value:
            raise SourceError("its target is zero, which no hash meets")
        height = template.reply.height
        try:
            algorithm = self._pool.algorithm.at_height(height)
        except UsageError as error:
            raise SourceError(f"its block template cannot be mined: {error}") from None
        one_header, target = KawpowTemplate(template), Target(target.value, byte_order="big")
        return Job(
            id=one_header.header(0).data[:4].hex(),
            algorithm=algorithm,
            template=one_header,
            target=target,
            difficulty=Fraction(target.difficulty),
            network_target=target,
            previous_hash=template.previous,
            nonces=NONCES,
            height=height,
        )

    def _sample_block(self, template: BlockTemplate) -> bytes:
        return KawpowTemplate(template).block(UNREADABLE_NONCE, mix=bytes(32))

    def _template_of(self, share: Share) -> BlockTemplate:
        return cast(KawpowTemplate, share.job.template).contents
