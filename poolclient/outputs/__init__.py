"""The outputs, which render the snapshot and pass on the operator's orders."""
