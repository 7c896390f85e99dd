"""The intermediate representation: dtypes, layouts, expressions, plans and commands."""
