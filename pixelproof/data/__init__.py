"""From a listing to pixels and a split that does not leak."""
