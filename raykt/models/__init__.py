"""History features, the two backbones, fusion and the gate."""
