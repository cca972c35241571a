from memedesk.store.reporting.export import export_records


def test_a_decision_is_recorded_under_the_login_name(api):
    card = api.first.claim_card()
    assert api.first.submit_decision(card, reviewer="lead").status_code == 200
    rows = export_records(api.workspace)
    assert [row["reviewers"] for row in rows if row["id"] == card["name"]] == [["first"]]


def test_the_request_cannot_name_the_principal(api):
    principal = {"name": "lead", "role": "lead"}
    body = {"queue": {"escalated": True}, "graph_size": 5, "principal": principal}
    assert api.first.post("/desk/queue/claim", params=principal, json=body).status_code == 403


def test_only_a_lead_adjudicates(api):
    statuses = [
        client.submit_decision(client.claim_card(), "adjudicate").status_code
        for client in (api.first, api.researcher, api.lead)
    ]
    assert statuses == [403, 403, 200]


def test_only_a_lead_opens_the_adjudication_queue(api):
    clients = api.first, api.researcher, api.lead
    assert [client.claim_next(escalated=True).status_code for client in clients] == [403, 403, 200]


def test_a_moderator_may_use_only_the_default_attribution_method(api):
    assert api.first.request_evidence(30).json()["evidence"]["heat_map"]
    assert api.first.request_evidence(30, method="occlusion").status_code == 403
    response = api.researcher.request_evidence(30, method="occlusion")
    assert response.json() == {"pending_message": "Waiting for the models…"}


def test_blind_mode_withholds_the_prediction(api, set_policy):
    unblinded_card = api.first.claim_card()
    set_policy(blind=True)
    response = api.first.claim_next(verdict="not harmful")
    card = response.json()["card"]
    assert (card["id"], card["evidence"]["text"][0]) == (unblinded_card["id"], ["snails", None])
    assert [word for word in ("harmful", "villain", "0.9") if word in response.text] == []
    assert (card["evidence"]["heat_map"], card["prediction_id"]) == (None, None)
    response = api.first.request_evidence(unblinded_card["prediction_id"])
    assert (response.status_code, "blind" in response.json()["detail"]) == (403, True)


def test_blind_mode_reveals_the_prediction_after_the_decision(api, set_policy):
    set_policy(blind=True)
    card = api.first.claim_card()
    assert api.first.submit_decision(card).json()["revealed_prediction"]["harm"]["probability"] == 0.9
    assert api.first.claim_meme(card["id"]).json()["card"]["harm"]["label"] == "harmful"


def test_a_second_reviewer_sees_the_first_decision_only_after_their_own(api, set_policy):
    set_policy(second_review_percent=100)
    card = api.first.claim_card()
    history_url = f"/desk/memes/{card['id']}/history"
    api.first.submit_decision(card, note="my reasons")
    assert api.second.claim_meme(card["id"]).json()["card"] == card
    assert api.second.get(history_url).json()["history"] == []
    api.second.submit_decision(card)
    assert "my reasons" in api.second.get(history_url).text


def test_a_quarantined_meme_is_not_found_even_by_a_lead(api):
    card = api.first.claim_card()
    urls = card["image_url"], card["image_url"].replace("images", "thumbnails")
    assert [api.lead.get(url).status_code for url in urls] == [200, 200]
    api.first.submit_decision(card, "quarantine", labels=None)
    assert [api.lead.get(url).status_code for url in urls] == [404, 404]
    assert api.lead.claim_meme(card["id"]).status_code == 404
    assert api.lead.request_evidence(card["prediction_id"]).status_code == 404
