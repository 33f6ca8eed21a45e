"""Samplers, evidence and batching: pure functions on arrays."""
