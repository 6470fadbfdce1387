"""Readings and training on several hosts, while processes are killed, stores restart and the network is cut."""
