"""The three dialects that Ethash pools speak, and the means of telling them apart."""
