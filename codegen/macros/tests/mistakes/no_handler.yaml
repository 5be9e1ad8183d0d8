tools:
  - name: put
    title: Get
    description: Gets.
    endpoint: cves
    record: Cve
    examples: [{}]
