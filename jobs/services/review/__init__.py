"""The services of the review screen."""
