"""Running the trained networks, with onnxruntime."""
