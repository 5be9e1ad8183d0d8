tools:
  - name: get
    scope: nvd
    title: Get
    description: Gets.
    endpoint: cves
    record: Cve
    examples: [{}]
