"""TCP, TLS, SOCKS, JSON-RPC and listening sockets. Nothing here knows about mining."""
