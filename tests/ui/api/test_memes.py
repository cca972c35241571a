def test_a_saved_filter_may_have_any_name(api):
    query = {"name": "../a/b?c#d"}
    api.researcher.post("/desk/filters", json=query | {"filter": {"query": "snails"}})
    assert api.researcher.get("/desk/filters", params=query).json()["query"] == "snails"
    assert api.researcher.delete("/desk/filters", params=query).status_code == 204
    assert api.researcher.get("/desk/search-options").json()["filter_names"] == []


def test_summaries_are_returned_in_the_requested_order(api):
    response = api.researcher.get("/desk/memes", params={"id": [30, 28, 29]})
    assert [meme["id"] for meme in response.json()["memes"]] == [30, 28, 29]


def test_a_semantic_search_without_the_worker_reports_the_cause(api):
    response = api.researcher.post("/desk/memes/search", json={"filter": {"query": "a", "by": "meaning"}})
    assert "needs the models" in response.json()["detail"]
