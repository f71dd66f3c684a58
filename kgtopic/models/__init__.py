"""Training, the model file, predicting and explaining."""
