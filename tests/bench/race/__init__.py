"""Times mdpd and its peers on one model, at equal checked accuracy."""
