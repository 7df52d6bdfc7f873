"""The record of each run in MLflow."""
