"""Questions about dtypes."""
