"""Long jobs: `notes` are read, `workers` tag them, and a `job` stores the results so that it can be resumed."""
