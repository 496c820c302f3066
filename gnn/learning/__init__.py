"""How models are fitted: the one torch loop, boosted trees, blending and calibration."""
