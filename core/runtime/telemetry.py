"""Turns off the usage reporting of the libraries that MemeDesk loads, for this process and its children."""

import logging
import os
import sys

OPT_OUT_VARIABLES = {
    "GRADIO_ANALYTICS_ENABLED": "False",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}


def disable_telemetry() -> None:
    """Set `OPT_OUT_VARIABLES`, and opt out in the libraries that are already imported.

    Logs a warning if onnxruntime was imported without `ORT_DISABLE_TELEMETRY=1`.
    """
    # A library that the calling program imported earlier has already read its variable.
    if hub_constants := sys.modules.get("huggingface_hub.constants"):
        vars(hub_constants)["HF_HUB_DISABLE_TELEMETRY"] = True
    if onnxruntime := sys.modules.get("onnxruntime"):
        onnxruntime.disable_telemetry_events()
        if os.environ.get("ORT_DISABLE_TELEMETRY") != "1":
            logging.getLogger(__name__).warning(
                "onnxruntime was imported before memedesk, and reports that import to Microsoft. It reports "
                "nothing further. To prevent this, set ORT_DISABLE_TELEMETRY=1 or import memedesk.core first."
            )
    os.environ.update(OPT_OUT_VARIABLES)
