tools:
  - name: get
    title: Get
    description: Gets.
    endpoint: cves
    record: Cve
    examples: [{}]
  - name: get
    title: Get
    description: Gets.
    endpoint: cves
    record: Cve
    examples: [{}]
