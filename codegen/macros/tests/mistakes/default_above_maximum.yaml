tools:
  - name: get
    scope: nvd:read
    title: Get
    description: Gets.
    endpoint: cves
    record: Cve
    params:
      days: {type: Integer, max: 120, default: 121, description: Days.}
    examples: [{}]
