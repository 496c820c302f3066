"""How models are judged: splits, metrics, baselines, leak checks, drift, and holding one back."""
