"""File formats: one module each, listed in `formats`, reached through `reading` and `writing`."""
