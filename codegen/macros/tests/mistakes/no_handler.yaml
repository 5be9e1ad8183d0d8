tools:
  - name: put
    scope: nvd:read
    title: Get
    description: Gets.
    endpoint: cves
    record: Cve
    examples: [{}]
