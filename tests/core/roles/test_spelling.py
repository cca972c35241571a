from memedesk.core.roles.spelling import correct_ocr_errors


def test_missing_spaces_are_restored_only_in_upper_case():
    assert correct_ocr_errors("IFTRUMP WINS, Theodora") == "IF TRUMP WINS, Theodora"
