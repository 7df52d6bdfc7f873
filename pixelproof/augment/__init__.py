"""Altered copies of training images."""
