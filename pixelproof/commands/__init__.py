"""What the `pixelproof` command does."""
