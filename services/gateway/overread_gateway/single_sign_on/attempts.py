"""One browser's attempt to sign in. All of it follows from a secret in its cookie, so any gateway can finish it."""

from typing import Literal, NamedTuple

from overread_runtime.record.keys import digest


class Refused(Exception):
    """The console words `code` for the person. The message is for the log, and holds no claim."""

    def __init__(self, code: Literal["provider", "token", "attempt", "declined", "role", "disabled"], why: str) -> None:
        super().__init__(why)
        self.code = code


class Attempt(NamedTuple):
    secret: str

    @property
    def state(self) -> str:
        return digest(f"state {self.secret}")

    @property
    def nonce(self) -> str:
        return digest(f"nonce {self.secret}")

    @property
    def verifier(self) -> str:
        return digest(f"verifier {self.secret}")
