"""Planning, fitting and saving a model of any kind."""
