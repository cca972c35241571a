from unittest.mock import Mock

import pytest
import torch
from memedesk.core import Settings, captions
from memedesk.core.captions import create_captioner
from memedesk.core.errors import UnavailableError
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import (
    CLIPVisionConfig,
    LlamaConfig,
    LlavaNextConfig,
    LlavaNextForConditionalGeneration,
    LlavaNextImageProcessor,
    LlavaNextProcessor,
    PreTrainedTokenizerFast,
)

pytestmark = pytest.mark.models

RED, BLUE = Image.new("RGB", (90, 30), "red"), Image.new("RGB", (30, 30), "blue")


def save_tiny_llava(directory):
    vocabulary = {
        word: index for index, word in enumerate(["<unk>", "<pad>", "<image>", *"abcdefghijklmnop"])
    }
    words = Tokenizer(models.WordLevel(vocabulary, unk_token="<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=words,
        unk_token="<unk>",
        pad_token="<pad>",
        extra_special_tokens={"image_token": "<image>"},
    )
    grid = [[32, 64], [64, 32], [32, 96]]
    LlavaNextProcessor(
        LlavaNextImageProcessor(size={"shortest_edge": 32}, crop_size=32, image_grid_pinpoints=grid),
        tokenizer,
        patch_size=16,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template="{% for part in messages[0].content %}{{ part.text or '<image>' }} {% endfor %}",
    ).save_pretrained(directory)
    tiny_config = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
    }
    config = LlavaNextConfig(
        vision_config=CLIPVisionConfig(image_size=32, patch_size=16, **tiny_config),
        text_config=LlamaConfig(
            vocab_size=len(vocabulary),
            pad_token_id=1,
            eos_token_id=None,
            initializer_range=0.5,
            **tiny_config,
        ),
        image_token_index=2,
        image_grid_pinpoints=grid,
    )
    torch.manual_seed(0)
    LlavaNextForConditionalGeneration(config).save_pretrained(directory)
    return str(directory)


def test_llava_caption_does_not_depend_on_its_batch(tmp_path, monkeypatch):
    # Random weights leave near ties, which half precision would break differently in each batch.
    monkeypatch.setattr(captions.local, "get_inference_dtype", lambda: torch.float32)
    captioner = create_captioner(Settings(captioner="llava", caption_model=save_tiny_llava(tmp_path)))
    captioner.max_tokens = 8
    batched = captioner.caption_images([RED, BLUE])
    assert batched == [*captioner.caption_images([RED]), *captioner.caption_images([BLUE])]
    assert batched[0] != batched[1]
    assert all(word in captioner.prompt for word in ("context", "emotions", "theme", "aimed at"))


@pytest.mark.parametrize(
    ("memory", "name"), [(0, captions.SMALL), (8 << 30, captions.SMALL), (40 << 30, captions.LLAVA)]
)
def test_llava_is_the_default_when_gpu_memory_suffices(monkeypatch, memory, name):
    monkeypatch.setattr(captions, "get_free_gpu_memory", lambda: memory)
    assert create_captioner(Settings(captioner="auto")).name.startswith(name)


def test_local_failure_on_one_image_leaves_the_others_captioned(tmp_path, monkeypatch):
    captioner = create_captioner(Settings(captioner="llava", caption_model=save_tiny_llava(tmp_path)))
    captioner.max_tokens = 8
    (expected,), generate = captioner.caption_images([BLUE]), captioner.generate

    def fail_on_red(inputs):
        if [RED.height, RED.width] in inputs.image_sizes.tolist():
            raise torch.OutOfMemoryError
        return generate(inputs)

    monkeypatch.setattr(captioner, "generate", fail_on_red)
    assert expected
    assert captioner.caption_images([RED, BLUE]) == ["", expected]

    monkeypatch.setattr(captioner, "generate", Mock(side_effect=torch.OutOfMemoryError))
    with pytest.raises(UnavailableError, match="OutOfMemoryError"):
        captioner.caption_images([RED, BLUE])
