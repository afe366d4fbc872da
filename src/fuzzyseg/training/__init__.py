"""Making a model from labelled cases. Only this package needs torch."""
