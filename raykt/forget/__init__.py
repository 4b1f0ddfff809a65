"""Erasing a student from every file that raykt wrote."""

from raykt.forget.job import Erasure, forget_student

__all__ = ["Erasure", "forget_student"]
