"""People, keys, queues and workers."""
