"""The frozen pretrained image, text and sentence encoders."""
