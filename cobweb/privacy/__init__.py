"""Telling what names a row or a person from what describes one."""
