"""A model folder and what runs it without torch: recipe, features, tags, decoding and calibration."""
