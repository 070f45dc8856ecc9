"""All that runs inside a device process. The daemon never imports this."""
