"""A run's overrides of the active weights' configs and of the default hyperparameters."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from memedesk.assets import ASSETS
from memedesk.core.errors import MemeDeskError, format_validation_errors
from memedesk.core.settings import Settings
from memedesk.training.engine.loop import Hyperparameters
from pydantic import TypeAdapter, ValidationError

PRESETS_DIRECTORY = ASSETS / "presets"
HYPERPARAMETER_KEYS = {parameter.name for parameter in fields(Hyperparameters)}
CAPTIONER_KEY = "captioner"
PLACEHOLDER_HYPERPARAMETERS = Hyperparameters(1, 1, 1)


@dataclass(frozen=True)
class ConfigOverrides:
    """Each key is a config field (nested: `backbone.rank`), a hyperparameter or `captioner`."""

    values: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Reject invalid values now, rather than after hours of captioning.
        self.apply_to_hyperparameters(PLACEHOLDER_HYPERPARAMETERS)

    @classmethod
    def load(cls, task: str, source: str | None, assignments: Sequence[str] = ()) -> Self:
        """Read the overrides from the command line's options.

        Args:
            task: A `ModelTask` value, which selects the presets.
            source: A preset's name, or the path of a JSON file.
            assignments: Strings such as `hops=2`, which take precedence over `source`.

        Raises:
            MemeDeskError: `source` is unreadable, or an assignment or a hyperparameter is invalid.
        """
        presets = {file.stem: file for file in (PRESETS_DIRECTORY / task).glob("*.json")}
        values = {}
        if source:
            try:
                content = json.loads(presets.get(source, Path(source)).read_bytes())
                values = TypeAdapter(dict[str, Any]).validate_python(content)
            except (OSError, ValueError) as error:
                valid_names = ", ".join(sorted(presets))
                raise MemeDeskError(
                    f"{source} is neither a preset ({valid_names}) nor a JSON object: {error}"
                ) from error
        for key, separator, value in (assignment.partition("=") for assignment in assignments):
            if not separator:
                raise MemeDeskError(f"The setting {key!r} must have the form NAME=VALUE.")
            values[key.strip()] = value.strip()
        return cls(values)

    def merge_values(self, **values: Any) -> Self:
        """Return a copy with those of `values` that are not None."""
        return type(self)(self.values | {key: value for key, value in values.items() if value is not None})

    def apply_to_hyperparameters(self, base: Hyperparameters) -> Hyperparameters:
        """Return a validated copy of `base` with the overridden hyperparameters."""
        return _apply_overrides(
            base, {key: value for key, value in self.values.items() if key in HYPERPARAMETER_KEYS}
        )

    @property
    def seed(self) -> int:
        return self.apply_to_hyperparameters(PLACEHOLDER_HYPERPARAMETERS).seed

    def apply_to_config[Config](self, base: Config) -> Config:
        """Return a copy of the dataclass `base`. An unknown key or invalid value raises `MemeDeskError`."""
        excluded_keys = {*HYPERPARAMETER_KEYS, CAPTIONER_KEY}
        return _apply_overrides(
            base, {key: value for key, value in self.values.items() if key not in excluded_keys}
        )

    def apply_to_settings(self, base: Settings) -> Settings:
        """Return `base` with the overridden captioner, unless the user has configured one."""
        if CAPTIONER_KEY not in self.values or base.captioner != "auto" or base.caption_url:
            return base
        try:
            return Settings(**base.model_dump() | {CAPTIONER_KEY: self.values[CAPTIONER_KEY]})
        except ValidationError as error:
            raise _convert_validation_error(error) from error


def _apply_overrides(base: Any, overrides: dict[str, Any]) -> Any:
    values = asdict(base)
    for key, value in overrides.items():
        section_name, _, name = key.rpartition(".")
        section = values.get(section_name) if section_name else values
        if not isinstance(section, dict) or name not in section:
            valid_names = ", ".join(sorted({*values, *HYPERPARAMETER_KEYS, CAPTIONER_KEY}))
            raise MemeDeskError(f"There is no setting {key}. The settings are {valid_names}.")
        section[name] = value
    try:
        return TypeAdapter(type(base)).validate_python(values)
    except ValidationError as error:
        raise _convert_validation_error(error) from error


def _convert_validation_error(error: ValidationError) -> MemeDeskError:
    return MemeDeskError(f"Invalid setting. {format_validation_errors(error.errors())}")
