"""The OMOP common data model."""
