"""Solo mining at a node of Ethereum's kind, by eth_getWork."""
