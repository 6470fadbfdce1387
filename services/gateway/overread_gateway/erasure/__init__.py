"""Erase a patient, and keep them erased.

One transaction deletes the rows and withdraws the models (`starting`). What no transaction can hold is done in
repeatable steps that the record remembers (`finishing`), so any gateway can take them up after a crash.
"""
