"""One module for each kind of DVC stage. Each has `run(params, ...)`, and runs in the project's root."""
