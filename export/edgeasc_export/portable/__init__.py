"""An engine's models as one ONNX graph, from samples to answers."""
