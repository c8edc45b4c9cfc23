"""Time proxfit beside other solvers at equal accuracy; see docs/benchmarks.md."""
