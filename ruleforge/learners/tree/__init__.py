"""Decision trees in the manner of C4.5 and C5.0 (Quinlan, 1993)."""
