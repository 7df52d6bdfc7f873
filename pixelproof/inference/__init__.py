"""Running a saved model, without TensorFlow."""
