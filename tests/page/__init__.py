"""Tests of the flame graph page and of the live terminal view."""
