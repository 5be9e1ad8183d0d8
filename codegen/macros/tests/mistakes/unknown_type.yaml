tools:
  - name: get
    scope: nvd:read
    title: Get
    description: Gets.
    endpoint: cves
    record: Cve
    params:
      id: {type: CveID, description: An id.}
    examples: [{}]
