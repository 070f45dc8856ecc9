"""Solo mining at a node, whichever calls the node understands."""
