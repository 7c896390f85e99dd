"""The array itself: its slots, its memory, its views, and running or tracing calls on it."""
