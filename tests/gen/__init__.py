"""Tests of profattach-gen."""
