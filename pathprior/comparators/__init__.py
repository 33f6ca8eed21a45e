"""The methods that the papers compare with, written from their formulas."""
