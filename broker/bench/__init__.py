"""Workloads, and timing beside the peers."""
