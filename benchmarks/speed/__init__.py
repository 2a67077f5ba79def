"""Speed benchmarks of oncobench against peer libraries. See benchmarks/README.md."""
