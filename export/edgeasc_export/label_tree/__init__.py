"""The rest of the label-tree paper: its profile, the Speech-LTE, and its tables."""
