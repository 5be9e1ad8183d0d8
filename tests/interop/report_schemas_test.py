"""Validates a JUnit report by Jenkins's schema, and CycloneDX documents by the standard's own."""

import sys
from pathlib import Path

import xmlschema
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

junit_schema, junit_report, *documents = sys.argv[1:]
xmlschema.validate(junit_report, junit_schema)
validator = JsonStrictValidator(SchemaVersion.V1_6)
for document in documents:
    error = validator.validate_str(Path(document).read_text(encoding="utf-8"))
    if error is not None:
        sys.exit(f"{document}: {str(error)[:2000]}")
print(f"{1 + len(documents)} valid")
