"""The features worker: measure a case and, for a reading, project it and have it classified."""
