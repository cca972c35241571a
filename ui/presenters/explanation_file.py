"""One meme's explanation as a self-contained HTML page, rendered by the review screen's evidence module."""

from base64 import b64encode
from dataclasses import asdict
from pathlib import Path

from memedesk.core.domain.explanation import Explanation
from memedesk.core.domain.meme import Prediction
from memedesk.core.media.metadata import strip_metadata
from memedesk.ui.presenters.evidence import build_evidence
from memedesk.ui.presenters.subgraph import render_frame_page
from memedesk.ui.presenters.web_assets import (
    REVIEW_STYLE_SHEETS,
    build_inline_import_map,
    encode_script_json,
    read_web_files,
)

ENTRY_MODULE = "lib/saved-explanation.js"


def render_explanation_page(
    name: str, image_path: Path, prediction: Prediction, explanations: dict[str | None, Explanation]
) -> str:
    """Return the page. `explanations` is keyed by entity name, and starts with None for the verdict."""
    media_type = f"image/{image_path.suffix[1:].replace('jpg', 'jpeg')}"
    image_data = b64encode(strip_metadata(image_path.read_bytes())).decode()
    content = asdict(prediction) | {
        "name": name,
        "image_url": f"data:{media_type};base64,{image_data}",
        "graph_frame_html": render_frame_page(),
        "evidence_by_target": [
            build_evidence(prediction, explanation, len(explanation.nodes), entity)
            for entity, explanation in explanations.items()
        ],
    }
    return (
        f"{read_web_files('lib/saved-explanation.html')}<style>{read_web_files(*REVIEW_STYLE_SHEETS)}</style>"
        f"{build_inline_import_map(ENTRY_MODULE)}"
        f'<script type="module">import {{ renderSavedExplanation }} from "{ENTRY_MODULE}";'
        f"renderSavedExplanation({encode_script_json(content)});</script>"
    )
