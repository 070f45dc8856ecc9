"""What the protocols share to make shares that are wrong on purpose, for `poolclient audit`.

Each pool protocol's folder has a module `audit`, whose `AUDIT` is a `ProtocolAudit`.
"""
