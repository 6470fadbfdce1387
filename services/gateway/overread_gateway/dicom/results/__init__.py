"""A reading as DICOM, after IHE AI Results: a report, a segmentation and a summary picture in the same study."""
