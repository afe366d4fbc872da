"""Following a tumour over a patient's visits."""
