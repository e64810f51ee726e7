"""The formats of annotated corpora and of annotation tools."""
