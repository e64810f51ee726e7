"""The HTTP service behind `clinspan serve`, and its review page."""
