"""Plots of result tables. Each draws on matplotlib axes, and returns them."""
