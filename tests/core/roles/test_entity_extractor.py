"""With the shipped weights, on the real pretrained models."""

import pytest
from helpers import (
    DEMO_DIRECTORY,
    complete_pending_analyses,
    submit_decision,
    undo_decision,
    write_image,
    write_jsonl,
)
from memedesk.core import KnownNames, Meme
from memedesk.core.domain.enums import EntityRole, Verdict
from memedesk.core.domain.meme import Labels
from memedesk.core.roles.names import canonicalize_name
from memedesk.jobs.importing import import_paths
from memedesk.store.analysis.known_names import load_known_names
from memedesk.store.review.items import load_review_item
from memedesk.store.review.policies import save_policy


def predict_entity_names(analyzer, meme):
    return [entity.name for entity in analyzer.predict([meme])[0].entities]


def test_aliases_become_one_entity(analyzer):
    names = predict_entity_names(
        analyzer, Meme(text="@realDonaldTrump says TRUMP wins and Donald Trump's never wrong")
    )
    assert [name for name in names if "trump" in name.lower()] == ["Donald Trump"]
    assert canonicalize_name("Dave") == "Dave"


def test_implied_entity_is_extracted(analyzer):
    assert "Donald Trump" in predict_entity_names(
        analyzer, Meme(text="The president says: build the wall! MAGA!")
    )
    assert "Donald Trump" not in predict_entity_names(analyzer, Meme(text="The cat says: build me a box!"))


@pytest.mark.parametrize(
    ("text", "expected", "unexpected"),
    [
        ("ORANGE MAN WRECKS THE ENTIRE DEMOCRATIE PARTY", "Democratic Party", "Republican Party"),
        ("Somebody blamed the US for the rain", "America", "us"),
        ("THE FOX BLAMES US FOR THE RAIN", "fox", "America"),
        ("Joe from accounting broke the printer again", "printer", "Joe Biden"),
        ("Donald Duck is the best cartoon there is", "donald duck", "Donald Trump"),
        ("Bill Yates is a crook", "bill yates", "bill gates"),
    ],
)
def test_misspelt_name_is_corrected_but_a_similar_name_is_not(analyzer, text, expected, unexpected):
    names = predict_entity_names(analyzer, Meme(text=text))
    assert expected in names
    assert unexpected not in names


def test_entities_do_not_depend_on_the_batch(analyzer):
    memes = [Meme(text="The fox bit the hen"), Meme(text="!!!"), Meme(text="Owls", entities=["moon"])]
    predictions = analyzer.predict([*memes, Meme(text="Nurses saved my grandmother " + "\u200b")])
    assert [{entity.name for entity in prediction.entities[:2]} for prediction in predictions] == [
        {"fox", "hen"},
        set(),
        {"moon"},
        {"nurses", "grandmother"},
    ]


def test_at_most_six_entities_are_extracted(analyzer):
    text = "Trump, Biden, Obama, China, Russia, nurses, teachers, Democrats, Republicans and the police"
    assert len(predict_entity_names(analyzer, Meme(text=text))) == 6


def test_person_named_in_a_caption_is_not_extracted(analyzer):
    meme = Meme(DEMO_DIRECTORY / "06-robot-coffee.webp", "", "Barack Obama and Hilda Marsh talk to a doctor.")
    assert not {"obama", "hilda", "marsh"} & set(
        " ".join(predict_entity_names(analyzer, meme)).lower().split()
    )


def test_added_name_is_extracted_until_its_decision_is_undone(analyzer, workspace, tmp_path, monkeypatch):
    import_paths(
        workspace, [write_jsonl(tmp_path / "m.jsonl", [{"image": str(write_image(tmp_path / "a.png"))}])]
    )
    complete_pending_analyses(workspace)
    prediction_id = load_review_item(workspace, "first", 1).stored_prediction.id
    roles = {"snails": EntityRole.VICTIM, "Order of the Wet Sock": EntityRole.HERO}
    submit_decision(workspace, 1, Labels(Verdict.NOT_HARMFUL, roles=roles), prediction_id=prediction_id)
    save_policy(workspace, "lead", figures=[])
    assert load_known_names(workspace) == KnownNames([], ["Order of the Wet Sock"])

    monkeypatch.setattr(analyzer, "known", load_known_names(workspace))
    assert (
        predict_entity_names(analyzer, Meme(text="JOIN THE ORDER OF THE WET SOCK!"))[0]
        == "Order of the Wet Sock"
    )
    undo_decision(workspace)
    assert load_known_names(workspace).added == []
