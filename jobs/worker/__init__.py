"""The process that holds the models and drains the analysis queue."""
