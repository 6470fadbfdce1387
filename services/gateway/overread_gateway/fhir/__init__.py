"""FHIR R4: readings as bundles, and bundles as rows."""
