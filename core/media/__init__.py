"""Image decoding, metadata, perceptual hashes and OCR."""
