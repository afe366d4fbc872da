"""Many cases at once: batch runs, reports, tuning and classification."""
