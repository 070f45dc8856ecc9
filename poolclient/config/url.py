"""A pool's URL, and the schemes that several protocols share."""

from dataclasses import dataclass, field

from poolclient.config.authority import format_authority_key
from poolclient.config.values import Address, ProxyUrl


@dataclass(frozen=True)
class Scheme:
    name: str
    aliases: tuple[str, ...] = ()
    tls: bool = False
    default_port: int | None = None
    is_node: bool = False
    """Whether the URL is a node's, which may have a path and whose user is only an RPC login."""
    is_advertised: bool = True
    """Whether help texts list the scheme. Those that only other miners' users need are left out."""
    has_authority_key: bool = False
    """Whether the URL ends in the key that vouches for the pool, as in Stratum V2."""


STRATUM_TCP = Scheme("stratum+tcp", ("stratum", "tcp"))
STRATUM_TLS = Scheme(
    "stratum+ssl",
    ("stratum+tls", "stratum+tls12", "stratum+tcps", "stratums", "ssl", "tls"),
    tls=True,
)
STRATUM2_TCP = Scheme("stratum2+tcp", ("stratum2", "sv2+tcp", "sv2"), has_authority_key=True)
HTTP = Scheme("http", is_node=True)
HTTPS = Scheme("https", tls=True, default_port=443, is_node=True)


@dataclass(frozen=True)
class PoolUrl:
    address: Address
    scheme: Scheme = STRATUM_TCP
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    extranonce_subscribe: bool = False
    path: str = field(default="", repr=False)
    bare: bool = field(default=False, compare=False)
    """Whether the URL was written with no scheme, so that the algorithm decides the protocol."""
    proxy: ProxyUrl | None = None
    authority_key: bytes | None = None

    @property
    def with_key(self) -> str:
        """The URL as a miner needs it, with the authority key if it has one. The key is public."""
        if self.authority_key is None:
            return str(self)
        return f"{self}/{format_authority_key(self.authority_key)}"

    @property
    def tls(self) -> bool:
        return self.scheme.tls

    def __str__(self) -> str:
        """Leave out the login and the path, so that the result is safe to show."""
        return f"{self.scheme.name}://{self.address}"
