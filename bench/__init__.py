"""Benchmarks. Every target is a ratio to a peer that is timed in the same run."""
