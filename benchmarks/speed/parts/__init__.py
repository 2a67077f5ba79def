"""One module per benchmark part. Each defines `run_benchmark(runner) -> BenchmarkReport`."""
