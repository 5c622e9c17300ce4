"""Reads and writes vector files: CSV, Parquet and NPZ."""
