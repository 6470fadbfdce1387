"""Reading, exporting and verifying the audit trail. `record.audit` writes it."""
