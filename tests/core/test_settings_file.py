import pytest
from memedesk.core import MemeDeskError, Settings


def test_environment_variables_override_the_settings_file(tmp_path):
    (tmp_path / "settings.toml").write_text('reviewer = "from the file"\ncaption_prompt = "Say."')
    settings = Settings.load(tmp_path)
    assert (settings.reviewer, settings.caption_prompt) == ("tester", "Say.")


def test_an_unknown_key_in_the_settings_file_is_named(tmp_path):
    (tmp_path / "settings.toml").write_text('caption_promt = "Say."')
    with pytest.raises(MemeDeskError, match="caption_promt"):
        Settings.load(tmp_path)
