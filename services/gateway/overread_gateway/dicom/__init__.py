"""DICOM in and out. Only `station` and the routes load with the gateway; pydicom loads on first use."""
