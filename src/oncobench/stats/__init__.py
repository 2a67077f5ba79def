"""Statistics of predictions and cohorts. These functions fit no candidate and write no file."""
