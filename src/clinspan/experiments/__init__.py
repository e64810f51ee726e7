"""Running a plan of recipes, corpora and seeds, and reporting it. docs/experiments.md describes a plan."""
