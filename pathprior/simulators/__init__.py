"""Seeded simulations of studies with known answers."""
