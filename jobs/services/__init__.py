"""Every use case, with its authorization. The page's endpoints, Gradio's events and the commands call these.

Each public method of a `*Service` class takes a `Principal` first, and starts by requiring its minimum role,
which raises `ForbiddenError`. Its result holds nothing that the principal must not see.
"""
