"""The pages of the panel, each of which is also a dock widget of its own."""
