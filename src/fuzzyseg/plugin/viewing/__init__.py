"""Moving through a scan, and ways of showing it."""
