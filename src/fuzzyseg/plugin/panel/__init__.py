"""The docks, and the bars above and below their pages."""
