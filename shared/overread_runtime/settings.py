"""Settings, from environment variables that start with OVERREAD_."""

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="OVERREAD_", env_ignore_empty=True)

    database_url: str | None = Field(None, repr=False)
    redis_url: str = Field("redis://127.0.0.1:6379", repr=False)
    s3_url: str | None = Field(None, repr=False)
    classify_address: str = "127.0.0.1:8751"
    classify_addresses: dict[str, str] = {}  # by kind of classifier
    capture_address: str = "127.0.0.1:8752"
    gateway_url: str = "http://127.0.0.1:8750"  # where capture sends its photos
    sign_in_idle_s: float = Field(30 * 60, gt=0)  # a sign-in ends after so long without its person
    sign_in_longest_s: float = Field(12 * 3600, gt=0)  # and after so long in any case
