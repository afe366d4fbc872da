"""Label conventions, scores and statistics."""
