from memedesk.core.roles.names import find_mentions


def test_mentions_follow_aliases_and_inflections():
    mentions = find_mentions(["trump", "chinese government", "hens"], "Governments hate @realDonaldTrump")
    assert mentions == [([2], 1), ([0], 0.5), ([], 0)]
