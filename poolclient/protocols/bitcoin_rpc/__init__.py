"""Solo mining at a node, by getblocktemplate or getwork."""
