"""The outputs, which show the miner's status and take the operator's remote commands."""
