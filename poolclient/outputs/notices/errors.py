"""The ways in which a notice can fail to arrive. No error holds any part of the URL."""

from http import HTTPStatus
from typing import Self

from poolclient.model.errors import FatalError


class DeliveryError(FatalError):
    def __init__(self, cause: str, may_pass: bool = True) -> None:
        """`may_pass` says whether the same notice could succeed later."""
        super().__init__(cause)
        self.may_pass = may_pass

    @classmethod
    def of_status(cls, status: int) -> Self:
        cause = f"it answered with HTTP status {status}"
        is_busy = status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
        if is_busy or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            return cls(cause)
        if status < HTTPStatus.BAD_REQUEST:
            return cls(f"{cause}, a redirect; give the URL that it leads to", may_pass=False)
        return cls(f"{cause}; check the URL", may_pass=False)
