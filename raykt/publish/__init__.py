"""Turning trained models into a published run, and perhaps a new champion."""
