"""One table of cases (`cases`), run beside other libraries (`compare`) and by asv (`suite`)."""
