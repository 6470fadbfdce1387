"""Settings, from environment variables that start with OVERREAD_."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from overread_client.administration import Grant
from overread_client.trust import LOOPBACK


def is_private_way(url: str) -> bool:
    return url.startswith("https://") or (url.startswith("http://") and urlsplit(url).hostname in LOOPBACK)


Kept = Literal[
    "preprocess-quick", "preprocess-slow", "features-quick", "features-slow", "train-quick", "train-slow", "capture"
]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="OVERREAD_", env_ignore_empty=True)

    database_url: str | None = Field(None, repr=False)
    redis_url: str = Field("redis://127.0.0.1:6379", repr=False)
    s3_url: str | None = Field(None, repr=False)
    classify_address: str = "127.0.0.1:8751"
    classify_addresses: dict[str, str] = {}  # by kind of classifier
    classify_reconnect_s: float | None = Field(None, ge=1)  # its callers then look its name up again so often
    capture_address: str = "127.0.0.1:8752"
    gateway_url: str = "http://127.0.0.1:8750"  # where capture sends its photos
    queue_limit: int = Field(10_000, gt=0)  # unfinished cases of one kind, beyond which new ones get 429
    quick_limit_s: float = Field(60, gt=0)  # a job that takes longer in a quick lane moves to the slow one
    job_limit_s: float = Field(1800, gt=0)  # one step of one case counts as hung after so long
    training_limit_s: float = Field(4 * 3600, gt=0)  # and so does a training that shows no progress
    worker_memory_mb: int | None = Field(None, ge=512)  # by default, four fifths of the machine's
    disk_reserve_mb: int = Field(256, ge=0)  # uploads leave so much of the home's disk free, or a tenth of a small one
    erasures_dir: str | None = None  # a further folder for the ledger of erasures, best on another disk
    erasure_rewrite_mb: int = Field(1024, ge=0)  # an erasure rewrites a SQLite file, or a table, up to this size
    sign_in_idle_s: float = Field(30 * 60, gt=0)  # a sign-in ends after so long without its person
    sign_in_longest_s: float = Field(12 * 3600, gt=0)  # and after so long in any case
    always_on: list[Kept] = ["preprocess-quick", "features-quick"]  # queues that keep a worker, and capture
    worker_start_s: float = Field(20, gt=0)  # a queue that keeps a worker is stalled after so long without one
    metrics_address: str | None = Field(None, pattern=r"^.+:\d{1,5}$")  # a port for Prometheus, which needs no key
    tls_cert: str | None = None  # a PEM file. With it, the gateway, classify and capture serve only TLS
    tls_key: str | None = None  # its key's, unless it is in that file too
    tls_ca: str | None = None  # a PEM file with the authorities that clients trust, in place of the system's
    tls_name: str | None = None  # the name in the gRPC services' certificate, if it is not that of their address
    tls_client_ca: str | None = None  # with it, classify answers only callers whose certificate this authority signed
    gateway_cert: str | None = None  # the only certificate that capture takes from the gateway, under any name
    public_url: str | None = Field(None, pattern=r"^https?://[^/\s]+/?$")  # the gateway's address in a browser
    trusted_proxies: str = "127.0.0.1,::1"  # whose X-Forwarded-For and -Proto count: addresses and networks, or *
    oidc_client_id: str | None = None
    oidc_client_secret: str | None = Field(None, repr=False)
    oidc_scopes: str = "openid profile email"
    oidc_claim: str = "groups"  # whose values give the role. `realm_access.roles` is one within another
    oidc_roles: dict[str, Grant] = {}  # by value of that claim
    oidc_ask_always: bool = True  # or else the next person at a ward's computer could go on as the last one
    oidc_issuer: str | None = None
    rate_limit: int = Field(600_000, gt=0)  # calls a minute, for a key with no limit of its own
    anonymous_rate_limit: int = Field(1200, gt=0)  # and for each address's calls without a valid key
    dicom_address: str = Field("127.0.0.1:11112", pattern=r"^.+:\d{1,5}$")  # C-STORE, once a caller is named
    dicom_ae_title: str = Field("OVERREAD", pattern=r"^[!-\[\]-~]{1,16}$")
    dicom_tls_cert: str | None = None  # a PEM file. With it, C-STORE is taken only over TLS
    dicom_tls_key: str | None = None  # its key's, unless it is in that file too
    dicom_tls_ca: str | None = None  # with it, callers and destinations need a certificate that this authority signed
    dicom_quiet_s: float = Field(15, gt=0)  # a series is routed after so long without a new instance
    dicom_keep_s: float = Field(24 * 3600, gt=0)  # and its instances are kept so much longer, for late ones to join

    @field_validator("tls_key", "tls_client_ca")
    @classmethod
    def _with_a_certificate(cls, path: str | None, others: ValidationInfo) -> str | None:
        if path and not others.data.get("tls_cert"):
            raise ValueError("it needs OVERREAD_TLS_CERT, without which nothing is encrypted")
        return path

    @field_validator("oidc_issuer")
    @classmethod
    def _usable_provider(cls, issuer: str | None, others: ValidationInfo) -> str | None:
        if issuer and not is_private_way(issuer):
            raise ValueError("it must start with https://")
        if issuer and not (others.data.get("oidc_client_id") and others.data.get("oidc_roles")):
            raise ValueError("it needs OVERREAD_OIDC_CLIENT_ID and OVERREAD_OIDC_ROLES")
        return issuer

    @field_validator("oidc_roles")
    @classmethod
    def _unlimited_admins(cls, grants: dict[str, Grant]) -> dict[str, Grant]:
        if any(grant.role == "admin" and grant != Grant(role="admin") for grant in grants.values()):
            raise ValueError("an admin cannot be limited to cohorts and models")
        return grants


def explain(error: ValidationError) -> str:
    """Which settings are wrong, without their values, which may hold passwords."""
    return " ".join(f"OVERREAD_{'.'.join(map(str, each['loc'])).upper()}: {each['msg']}." for each in error.errors())
