"""The capture service: camera frames in, the best frontal photo of each visit out."""
