tools:
  - name: get
    title: Get
    description: Gets.
    endpoint: cves
    record: Cve
    params:
      id: {type: CveID, description: An id.}
    examples: [{}]
