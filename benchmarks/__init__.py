"""Benchmarks, each run by `make bench B=NAME`."""
