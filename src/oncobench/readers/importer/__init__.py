"""``oncobench import``: detect what a set of files holds, and propose a TOML for it."""
