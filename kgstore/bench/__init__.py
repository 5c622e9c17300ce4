"""Benchmark techniques: experiments, scores, trials, the runner, the run directory and its summary."""
