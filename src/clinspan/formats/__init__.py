"""File formats: one module each, listed in `table`, reached through `reading` and `writing`."""
