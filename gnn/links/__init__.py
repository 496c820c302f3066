"""Forecasting new links and attacks or, without times, finding the links that are missing."""
