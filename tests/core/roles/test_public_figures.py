from dataclasses import replace

from memedesk.core import KnownNames


def test_only_a_listed_public_figure_is_matched(analyzer, photo_meme, monkeypatch):
    """The matcher needs no face, so a landmark stands in for one."""
    meme, pagoda = replace(photo_meme, entities=None), "Tower of Buddhist Incense at the Summer Palace"

    def predict_with_figures(*figures):
        monkeypatch.setattr(analyzer, "known", KnownNames(figures))
        return analyzer.predict([meme])[0]

    config = analyzer.role_predictor.model.config
    monkeypatch.setattr(analyzer.role_predictor.model, "config", replace(config, least_match=0.08))
    listed = predict_with_figures("Donald Trump", pagoda)
    assert (listed.pictured, listed.entities[0].name) == (pagoda, pagoda)
    assert (predict_with_figures("Donald Trump").pictured, predict_with_figures().pictured) == (None, None)
