"""Reference data, fetched on first use and cached."""
