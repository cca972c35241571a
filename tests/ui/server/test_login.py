from browser_helpers import press_keys
from memedesk.store.accounts.users import AccountRepository
from memedesk.store.reporting.export import ExportScope, export_records
from playwright.sync_api import expect


def test_failed_logins_delay_the_next_attempt(api):
    password = "the right password"
    AccountRepository(api.workspace).add_account("delayed", "moderator", password)
    statuses = [api.anonymous.log_in("delayed", text).status_code for text in [*["wrong"] * 3, password]]
    assert statuses == [401, 401, 401, 429]


def test_the_form_escapes_the_name(api):
    assert "<b>" not in api.anonymous.log_in("<b>").text


def test_a_moderator_logs_in_decides_and_logs_out(server, page):
    page.goto(server.url)
    page.get_by_label("Name").fill("second")
    page.get_by_label("Password").fill(server.password)
    page.keyboard.press("Enter")
    press_keys(page, "f", "n")
    page.keyboard.type("from the browser\n")
    press_keys(page, "Enter")
    expect(page.locator("#message")).to_contain_text("Saved")
    history = export_records(server.workspace, ExportScope("history"))
    assert [row["reviewer"] for row in history if row["note"] == "from the browser"] == ["second"]
    expect(page.get_by_role("tab")).to_have_text(["Review"])
    (cookie,) = page.context.cookies()
    assert cookie["httpOnly"]
    press_keys(page, ",")
    page.get_by_role("button", name="Log out").click()
    expect(page.get_by_label("Password")).to_be_visible()
    assert AccountRepository(server.workspace).find_principal(cookie["value"]) is None
