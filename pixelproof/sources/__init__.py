"""From the `dataset` setting to a listing of labelled images."""
