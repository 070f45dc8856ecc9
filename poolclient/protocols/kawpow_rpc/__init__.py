"""Solo mining at a node of Ravencoin's kind, by getblocktemplate."""
