"""The protocols by which libraries share memory, in terms of addresses and layouts."""
