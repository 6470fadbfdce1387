"""Passwords are stored as salted scrypt hashes, each with its own costs."""

import hashlib
import secrets
import unicodedata

from overread.errors import WrongCall

LEAST_LENGTH = 12

_COSTS = (2**15, 8, 3)  # N, r and p: 32 MiB and about 0.2 s
_NOBODYS = "$".join(map(str, ("scrypt", *_COSTS, "00", "")))


def _derive(password: str, salt: bytes, n: int, r: int, p: int) -> str:
    typed = unicodedata.normalize("NFKC", password).encode(errors="replace")
    return hashlib.scrypt(typed, salt=salt, n=n, r=r, p=p, maxmem=256 * n * r).hex()


def hashed(password: str, username: str) -> str:
    if len(password) < LEAST_LENGTH:
        raise WrongCall(f"A password needs at least {LEAST_LENGTH} characters. A few words will do.")
    if len(set(password.casefold().replace(username.casefold(), "").replace("password", ""))) < 5:
        raise WrongCall("That password is too easy to guess. Choose a few unrelated words.")
    salt = secrets.token_bytes(16)
    return "$".join(map(str, ("scrypt", *_COSTS, salt.hex(), _derive(password, salt, *_COSTS))))


def matches(password: str, stored: str | None) -> bool:
    """It takes as long where there is no hash, so that the time does not tell who has an account."""
    _, n, r, p, salt, expected = (stored or _NOBODYS).split("$")
    return secrets.compare_digest(_derive(password, bytes.fromhex(salt), int(n), int(r), int(p)), expected)
