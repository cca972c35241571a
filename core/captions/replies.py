"""Extracts the caption from a model's reply, which may hold reasoning or a refusal."""

import re

from memedesk.core.text.words import collapse_whitespace

THINK_START, THINK_END = "<think>", "</think>"
_APOLOGY = r"(?:(?:i'm|i am) (?:\w+ )?sorry|sorry|i apologi[sz]e|unfortunately|as an ai)\b.{0,120}?"
_INABILITY = (
    r"\bi(?: can't| cannot| can not| won't| will not| must decline to| don't feel comfortable"
    r"|(?:'m| am) (?:unable to|not able to|not going to|not comfortable))(?: be able to)?"
)
# The verb is required, as a caption may quote a meme that starts with "I can't".
_TASK = (
    r"(?:help(?! but)|assist|provid|descri|caption|creat|generat|writ|comply|fulfil|engag|process|analy[sz]"
    r"|discuss|answer|respond|continu|support|(?:view|see) (?:the |this |any )?(?:image|picture)|do that)"
)
REFUSAL = re.compile(rf"(?:{_APOLOGY})?{_INABILITY} {_TASK}", re.IGNORECASE)
# Often followed by a usable description.
IDENTIFICATION_DISCLAIMER = re.compile(
    rf"(?:{_APOLOGY})?{_INABILITY} (?:help (?:with )?)?(?:identif|recogni[sz])[^.,]*[.,]?\s*", re.IGNORECASE
)


def extract_caption(reply: str) -> str:
    """Return `reply` on one line without its reasoning, or "" if it is a refusal or has no content."""
    # A chat template may supply the opening tag, and the token limit may cut off the closing one.
    caption = collapse_whitespace(reply.rpartition(THINK_END)[2].partition(THINK_START)[0])
    comparable = caption.replace("’", "'")
    if disclaimer := IDENTIFICATION_DISCLAIMER.match(comparable):
        caption, comparable = caption[disclaimer.end() :], comparable[disclaimer.end() :]
    return caption if any(map(str.isalnum, caption)) and not REFUSAL.match(comparable) else ""
