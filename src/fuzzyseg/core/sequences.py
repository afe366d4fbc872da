"""The one list of MRI sequences, in order of how well each shows a whole tumour."""

UNKNOWN_SEQUENCE = "image"
SEQUENCE_TITLES = {"flair": "FLAIR", "t2": "T2", "t1ce": "T1ce", "t1": "T1", "image": "Image"}
SEQUENCES = tuple(name for name in SEQUENCE_TITLES if name != UNKNOWN_SEQUENCE)
