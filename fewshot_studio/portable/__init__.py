"""A project's classifier as one ONNX file. Importing anything in here loads torch."""
