"""Validation, planning and applying. The only layer that schedules."""
