"""Cross-validation splits of HarMeme."""

from collections.abc import Iterable, Sequence
from typing import SupportsIndex

from memedesk.core.domain.enums import Split
from memedesk.core.scorers.kidvlm.hostility import HostilityClassifier
from memedesk.training.data.datasets import get_group_key
from memedesk.training.data.rendering import RENDERED_SOURCE
from memedesk.training.harm.examples import stack_input_field
from memedesk.training.harm.hostility import encode_harm_labels
from memedesk.training.harm.probe import split_grouped_folds

from support.datasets import SETTINGS, load_split, prepare_harm_dataset


class HarmFolds:
    """HarMeme's train and validation memes in five folds, with duplicates in the same fold."""

    def __init__(self) -> None:
        self.run, self.dataset = prepare_harm_dataset()
        classifier = HostilityClassifier.load(SETTINGS.weights)
        validation_rows = self.dataset.feature_extractor.fill_text_and_captions(
            load_split("harmeme", Split.VALIDATION), None
        )
        examples = self.dataset.build_examples(self.run, classifier, self.dataset.config, validation_rows)
        self.rendered_examples = [example for example in examples if example.row.location == RENDERED_SOURCE]
        self.examples = [example for example in examples if example.row.location != RENDERED_SOURCE]
        self.rows = [example.row for example in self.examples]
        self.labels = encode_harm_labels(self.rows)
        self.splits = split_grouped_folds(
            stack_input_field(self.examples, "image"), [*map(get_group_key, self.rows)], self.labels
        )


def select_by_indices[Item](items: Sequence[Item], indices: Iterable[SupportsIndex]) -> list[Item]:
    return [items[int(index)] for index in indices]
