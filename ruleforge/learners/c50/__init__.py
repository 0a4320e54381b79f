"""Tree to rules, in the manner of C5.0: simplify each path, then choose a set that votes."""
