"""The protocols that fetch jobs and submit shares. Each protocol has its own folder."""
