"""What leaves a results folder: labels, PDF reports and FHIR bundles."""
