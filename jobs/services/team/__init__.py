"""The services for accounts, the policy, quarantine and team metrics."""
