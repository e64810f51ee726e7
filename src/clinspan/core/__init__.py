"""The data model and its errors, on which everything else stands."""
