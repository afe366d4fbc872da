"""Making many scans out of few. Each function changes one patch, on the training device."""
