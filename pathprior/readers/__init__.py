"""Files, DataFrames and graphs in; clean tables out."""
