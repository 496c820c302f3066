"""Sending new findings out: as ECS documents for a SIEM, and as a digest for people."""
