"""Settings, read from `MEMEDESK_*` variables and then from the workspace's `settings.toml`."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from memedesk.assets import ASSETS
from memedesk.core.errors import MemeDeskError, format_validation_errors
from memedesk.core.weights.versions import get_version_directory, read_promotions
from platformdirs import user_cache_path, user_data_path
from pydantic import Field, FilePath, HttpUrl, IPvAnyNetwork, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

SHIPPED_WEIGHTS = ASSETS / "weights"
CONCEPTNET_URL = "https://s3.amazonaws.com/conceptnet/downloads/2019/edges/conceptnet-assertions-5.7.0.csv.gz"


def _find_active_weights(workspace: Path) -> Path:
    promotions = read_promotions(workspace)
    return get_version_directory(workspace, promotions[-1].version) if promotions else SHIPPED_WEIGHTS


class Settings(BaseSettings):
    """The fields are documented in docs/. Use `load`, which also reads `settings.toml`."""

    model_config = SettingsConfigDict(env_prefix="MEMEDESK_", env_ignore_empty=True)

    workspace: Path = Field(default_factory=lambda: user_data_path("memedesk"))
    cache: Path = Field(default_factory=lambda: user_cache_path("memedesk"))
    weights: Path = Field(
        default_factory=lambda values: _find_active_weights(values.get("workspace", Path()))
    )
    conceptnet: str = CONCEPTNET_URL
    conceptnet_sha256: str | None = None
    captioner: Literal["auto", "llava", "small", "server"] = "auto"
    caption_model: str | None = None
    caption_prompt: str | None = None
    caption_url: str | None = None
    caption_api_key: SecretStr | None = None
    caption_timeout: float = Field(default=120, gt=0)
    reviewer: str | None = None
    public_name: str | None = None
    public_url: HttpUrl | None = None
    trusted_proxies: Annotated[tuple[IPvAnyNetwork, ...], NoDecode] = ()
    tls_certificate: FilePath | None = None
    tls_key: FilePath | None = None

    @field_validator("public_url")
    @classmethod
    def _validate_public_url(cls, url: HttpUrl | None) -> HttpUrl | None:
        if url and not re.fullmatch(r"https?://[^/@]+(/[\w.~-]+)*/?", str(url)):
            raise ValueError(
                "expected scheme://host[:port][/path], with only letters, digits and _.~- in path"
            )
        return url

    @field_validator("trusted_proxies", mode="before")
    @classmethod
    def _split_networks(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @property
    def is_public(self) -> bool:
        """Whether other machines reach the server even if it listens on loopback."""
        return bool(self.public_name or self.public_url or self.trusted_proxies)

    @property
    def weights_are_pinned(self) -> bool:
        """Whether the user set `weights`, in which case no promotion applies."""
        return "weights" in self.model_fields_set

    def resolve_active_weights(self) -> Self:
        """Return these settings with the currently promoted weights, unless `weights` is pinned."""
        if self.weights_are_pinned:
            return self
        values = dict(self) | {"weights": _find_active_weights(self.workspace)}
        return self.model_construct(self.model_fields_set, **values)

    @classmethod
    def load(cls, workspace: Path | None = None) -> Self:
        """Read the settings. `workspace` overrides the environment, which overrides `settings.toml`.

        Raises:
            MemeDeskError: The file is not valid TOML, or a setting is invalid.
        """
        try:
            overrides = cls(workspace=workspace) if workspace else cls()
            path = overrides.workspace / "settings.toml"
            file_values = tomllib.loads(path.read_text("utf-8-sig")) if path.is_file() else {}
            return cls(**file_values | overrides.model_dump(exclude_unset=True))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise MemeDeskError(f"The workspace's settings.toml is not valid TOML: {error}") from error
        except ValidationError as error:
            raise MemeDeskError(f"Bad setting. {format_validation_errors(error.errors())}") from error
