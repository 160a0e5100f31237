"""What is written from a record: tables, the report, labels, PDF, FHIR and DICOM."""
