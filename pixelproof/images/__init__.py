"""The one decoder, for training, prediction and serving alike."""
