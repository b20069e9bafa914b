"""Many problems at once: workers, cache, index and live preview."""
