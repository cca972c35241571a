"""ConceptNet: its installation, and the extraction of one meme's subgraph."""
