"""One folder for each kind of input. See `overread.modality` for the protocol."""
