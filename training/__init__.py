"""Training, evaluation, retraining and failure analysis. All SQL is in `memedesk.store`."""
