"""A user's own vocabulary: indexing a table or an Athena folder, and linking to it."""
