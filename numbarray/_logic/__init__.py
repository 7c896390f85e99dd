"""Pure logic: dtypes, shapes, layouts, indexing, expressions and loop plans."""
