"""Solo mining at an Ergo node, through its REST API."""
