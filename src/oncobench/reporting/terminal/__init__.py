"""Tables, summary sentences and progress bars for the terminal, one module per result type."""
