"""Workloads and timing: how fast the broker is, alone and beside its peers."""
