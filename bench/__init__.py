"""Measures pairtty beside its peers. `scripts/bench` runs it, and docs/benchmark.md describes it."""
