"""From fitted estimators to checked ONNX graphs."""

OPSETS = {"": 18, "ai.onnx.ml": 3}
