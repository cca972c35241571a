"""The Gradio app and the command line. No SQL and no tensors here."""
