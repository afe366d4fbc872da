"""What all of a viewer's pages share: its cases, their sessions, and the layers that show them."""
