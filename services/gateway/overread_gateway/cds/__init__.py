"""A CDS Hooks `patient-view` service for each model that has a mapping."""
