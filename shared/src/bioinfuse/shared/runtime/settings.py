"""Operator settings, each read from the environment variable `BIOINFUSE_<NAME>`."""

from pathlib import Path

from platformdirs import user_cache_path, user_data_path
from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from bioinfuse.shared.runtime.cpus import count_cpus


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="BIOINFUSE_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: user_data_path("bioinfuse"))
    cache: Path = Field(default_factory=lambda: user_cache_path("bioinfuse"))
    api_key: SecretStr | None = None

    broker_url: str | None = Field(default=None, repr=False)
    s3_endpoint: str | None = None
    s3_bucket: str = "bioinfuse"
    s3_region: str | None = None
    s3_access_key: str | None = None
    s3_secret_key: SecretStr | None = None
    s3_session_token: SecretStr | None = None
    s3_iam_role: bool = False
    flower_url: str | None = None
    flower_password: SecretStr | None = None

    slots: int = Field(default_factory=lambda: min(count_cpus(), 4), ge=1)
    timeout_minutes: float | None = Field(default=None, gt=0)
    step_memory_mb: int | None = Field(default=None, gt=0)
    max_upload_bytes: int = Field(default=20 * 2**30, ge=1)
    plugins: str = ""
    debug: bool = False
