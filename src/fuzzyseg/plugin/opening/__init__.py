"""Opening scans and labels, and saving labels."""
