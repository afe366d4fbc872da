"""Working through a cohort."""
