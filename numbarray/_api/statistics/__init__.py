"""Reductions, averages, quantiles and histograms."""
